package io.winnow.format.schema;

import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;

/** Dates, times and timestamps as Java values. */
public final class Times {
  private Times() {}

  /** The time that a stored number stands for; for other kinds, or out of range, the number. */
  public static Object of(Scalar.Kind kind, long value) {
    return switch (kind) {
      case DATE -> LocalDate.ofEpochDay(value);
      case TIME_MILLIS ->
          value >= 0 && value < 86_400_000L ? LocalTime.ofNanoOfDay(value * 1_000_000) : value;
      case TIME_MICROS ->
          value >= 0 && value < 86_400_000_000L ? LocalTime.ofNanoOfDay(value * 1000) : value;
      case TIMESTAMP_MILLIS -> Instant.ofEpochMilli(value);
      case TIMESTAMP_MICROS -> Instant.EPOCH.plus(value, ChronoUnit.MICROS);
      case TIMESTAMP_NANOS -> Instant.EPOCH.plusNanos(value);
      case LOCAL_TIMESTAMP_MILLIS -> local(Scalar.Kind.TIMESTAMP_MILLIS, value);
      case LOCAL_TIMESTAMP_MICROS -> local(Scalar.Kind.TIMESTAMP_MICROS, value);
      case LOCAL_TIMESTAMP_NANOS -> local(Scalar.Kind.TIMESTAMP_NANOS, value);
      default -> value;
    };
  }

  private static LocalDateTime local(Scalar.Kind kind, long value) {
    return LocalDateTime.ofInstant((Instant) of(kind, value), ZoneOffset.UTC);
  }
}
