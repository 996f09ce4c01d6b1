package io.winnow.lake.iceberg.fit;

import static java.util.Objects.requireNonNull;

import io.winnow.format.BadRecordException;
import io.winnow.format.TextBytes;
import io.winnow.format.infer.Typed;
import io.winnow.format.schema.Exact;
import io.winnow.format.schema.Scalar;
import io.winnow.format.schema.Times;
import io.winnow.format.value.Members;
import io.winnow.format.value.PlainValues;
import io.winnow.format.value.Stored;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.time.format.ResolverStyle;
import java.time.temporal.Temporal;
import java.util.Base64;
import java.util.Date;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.UUID;
import org.apache.iceberg.types.Type.PrimitiveType;
import org.apache.iceberg.types.Types.FloatType;
import org.apache.iceberg.types.Types.TimestampNanoType;
import org.apache.iceberg.types.Types.TimestampType;
import org.jspecify.annotations.Nullable;

/** Converts a value to a column's type where nothing is rounded or cut. */
public final class ColumnValues {
  private static final long NANOS_PER_DAY = Duration.ofDays(1).toNanos();

  /** ISO 8601, with a space or a T, and an offset of any common form or none. */
  private static final DateTimeFormatter TIMESTAMP =
      new DateTimeFormatterBuilder()
          .parseCaseInsensitive()
          .append(DateTimeFormatter.ISO_LOCAL_DATE_TIME)
          .optionalStart()
          .parseLenient()
          .appendOffset("+HH", "Z")
          .optionalStart()
          .appendLiteral('[')
          .parseCaseSensitive()
          .appendZoneRegionId()
          .appendLiteral(']')
          .toFormatter(Locale.ROOT)
          .withResolverStyle(ResolverStyle.STRICT);

  private ColumnValues() {}

  /** Null if the column cannot hold the value. The scalar is what files have for the column. */
  public static @Nullable Stored store(PrimitiveType column, Scalar scalar, Object given) {
    Object value = requireNonNull(PlainValues.of(given));
    try {
      if (column instanceof TimestampType || column instanceof TimestampNanoType) {
        Instant time = instant(value);
        if (time == null) return null;
        return column instanceof TimestampType
            ? new Stored(scalar, Times.micros(time), Times.nanosPastMicro(time))
            : new Stored(scalar, Duration.between(Instant.EPOCH, time).toNanos());
      }
      Object stored =
          switch (column.typeId()) {
            case BOOLEAN -> bool(value);
            case INTEGER, LONG, DECIMAL ->
                Exact.store(scalar, value instanceof Temporal ? asItCame(given, value) : value);
            case FLOAT, DOUBLE -> floating(value, column instanceof FloatType);
            case STRING ->
                value instanceof Map<?, ?> || value instanceof List<?>
                    ? TextBytes.of(PlainValues.json(value))
                    : Exact.store(scalar, value);
            case UUID ->
                value instanceof byte[] ? bytes(value, scalar.size()) : Exact.store(scalar, value);
            case BINARY, FIXED -> bytes(value, scalar.size());
            case DATE -> days(scalar, value);
            case TIME -> microsOfDay(scalar, value);
            default -> null;
          };
      return stored == null ? null : new Stored(scalar, stored);
    } catch (ArithmeticException | DateTimeException | IllegalArgumentException e) {
      return null;
    }
  }

  /** The number that a time was on the wire. */
  private static Object asItCame(Object given, Object time) {
    Object opened = Members.opened(given);
    if (opened instanceof Stored scalar && scalar.nanos() == 0) return scalar.stored();
    if (opened instanceof Typed typed) return typed.original();
    return opened instanceof Date date ? date.toInstant().toEpochMilli() : time;
  }

  private static @Nullable Long bool(Object value) {
    if (!(value instanceof Boolean || value instanceof String)) return null;
    return switch (value.toString().toLowerCase(Locale.ROOT)) {
      case "true" -> 1L;
      case "false" -> 0L;
      default -> null;
    };
  }

  private static @Nullable Long floating(Object given, boolean isFloat) {
    Object value =
        given instanceof String text && text.matches("NaN|-?Infinity")
            ? Double.valueOf(text)
            : given;
    double nearest;
    if (value instanceof Double || value instanceof Float) {
      nearest = ((Number) value).doubleValue();
    } else {
      BigDecimal number = Exact.number(value);
      if (number == null) return null;
      nearest = number.doubleValue();
      // A whole number may print the same as its nearest, but a sum or a cast would show another.
      if (number.scale() == 0)
        return Double.isFinite(nearest)
                && new BigDecimal(nearest).compareTo(number) == 0
                && (!isFloat || (float) nearest == nearest)
            ? Double.doubleToRawLongBits(nearest)
            : null;
      if (!Double.isFinite(nearest)
          || !(BigDecimal.valueOf(nearest).compareTo(number) == 0 || Exact.isDouble(number)))
        return null;
    }
    if (!isFloat || Double.isNaN(nearest)) return Double.doubleToRawLongBits(nearest);
    // A float is sent as its shortest digits, or as those of the double that it equals.
    float single = (float) nearest;
    return single == nearest || Double.parseDouble(Float.toString(single)) == nearest
        ? Double.doubleToRawLongBits(single)
        : null;
  }

  private static byte @Nullable [] bytes(Object value, int size) {
    byte[] bytes =
        value instanceof String text
            ? Base64.getDecoder().decode(text)
            : value instanceof byte[] given ? given : null;
    return bytes != null && (size == 0 || bytes.length == size) ? bytes : null;
  }

  private static @Nullable Object days(Scalar scalar, Object value) {
    if (value instanceof Number) return Exact.store(Scalar.of(Scalar.Kind.INT), value);
    if (!(value instanceof Instant || value instanceof LocalDateTime))
      return Exact.store(scalar, value);
    OffsetDateTime time = requireNonNull(instant(value)).atOffset(ZoneOffset.UTC);
    return time.toLocalTime().equals(LocalTime.MIDNIGHT)
        ? Exact.store(scalar, time.toLocalDate())
        : null;
  }

  private static @Nullable Object microsOfDay(Scalar scalar, Object value) {
    if (!(value instanceof Number || value instanceof Instant)) return Exact.store(scalar, value);
    long nanos =
        Duration.between(Instant.EPOCH, value instanceof Instant time ? time : ofMillis(value))
            .toNanos();
    return nanos >= 0 && nanos < NANOS_PER_DAY && nanos % 1000 == 0 ? nanos / 1000 : null;
  }

  /** A number is milliseconds, and a time without a zone is in UTC. */
  private static @Nullable Instant instant(Object value) {
    if (value instanceof Instant time) return time;
    if (value instanceof LocalDateTime time) return time.toInstant(ZoneOffset.UTC);
    if (value instanceof LocalDate date) return date.atStartOfDay().toInstant(ZoneOffset.UTC);
    if (value instanceof String text)
      return instant(
          TIMESTAMP.parseBest(
              text.length() > 10 && text.charAt(10) == ' ' ? text.replaceFirst(" ", "T") : text,
              Instant::from,
              LocalDateTime::from));
    if (!(value instanceof Number number)) return null;
    if (Times.couldBeSeconds(number.longValue()))
      throw new BadRecordException(
          "the number could be seconds: give the type as timestamp(s) or timestamp(ms) in columns.types");
    return ofMillis(number);
  }

  private static Instant ofMillis(Object number) {
    BigDecimal millis = Exact.number(number);
    if (millis == null) throw new ArithmeticException("not finite");
    BigDecimal whole = millis.setScale(0, RoundingMode.FLOOR);
    return Instant.ofEpochMilli(whole.longValueExact())
        .plusNanos(millis.subtract(whole).movePointRight(6).longValueExact());
  }
}
