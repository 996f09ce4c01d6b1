package io.winnow.connect.partition;

import io.winnow.connect.Partitioner;
import io.winnow.format.BadRecordException;
import io.winnow.format.Documents;
import io.winnow.format.EnumNames;
import io.winnow.format.settings.Setting;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.Arrays;
import java.util.Map;
import org.apache.commons.lang3.StringUtils;
import org.apache.kafka.connect.sink.SinkRecord;
import org.joda.time.DateTimeZone;
import org.joda.time.format.ISODateTimeFormat;
import org.jspecify.annotations.Nullable;

/** A record's time, by {@code timestamp.extractor}. */
public final class RecordTimes {
  enum Extractor {
    WALLCLOCK,
    RECORD,
    RECORDFIELD
  }

  enum Unit {
    SECONDS,
    MILLISECONDS,
    MICROSECONDS,
    NANOSECONDS
  }

  static final Setting<Extractor> EXTRACTOR =
      new Setting<>(
          "timestamp.extractor",
          Setting.Display.TEXT,
          "Wallclock",
          s ->
              Arrays.stream(Extractor.values())
                  .filter(
                      e ->
                          s.replaceFirst("^io\\.confluent\\..*\\$(.*)TimestampExtractor$", "$1")
                              .equalsIgnoreCase(e.name()))
                  .findFirst()
                  .orElseThrow(
                      () -> new IllegalArgumentException("use Wallclock, Record or RecordField")),
          "Wallclock, Record or RecordField.");
  static final Setting<String> FIELD =
      Setting.text(
          "timestamp.field",
          "timestamp",
          "The dotted path of RecordField's field: a timestamp, a date, a number, or ISO 8601 text.");
  static final Setting<Unit> UNIT =
      Setting.choice(
          "timestamp.unit",
          Unit.MILLISECONDS,
          "The unit of a plain number in timestamp.field: seconds, milliseconds, microseconds or nanoseconds.");
  private static final long YEAR_10000 = 253_402_300_800_000L;
  private final Extractor extractor;
  private final String field;
  private final Unit unit;
  private final DateTimeZone zone;

  RecordTimes(Map<String, String> config, DateTimeZone zone) {
    extractor = EXTRACTOR.get(config);
    field = FIELD.get(config);
    unit = UNIT.get(config);
    this.zone = zone;
  }

  /** In epoch milliseconds. A delete has no fields, and takes the time of its Kafka record. */
  public long of(SinkRecord record, Partitioner.Fields fields, long now) {
    if (extractor == Extractor.WALLCLOCK) return now;
    if (extractor == Extractor.RECORD || record.value() == null) {
      if (record.timestamp() == null) throw new BadRecordException("the record has no timestamp");
      return record.timestamp();
    }
    Object value = fields.get(field);
    try {
      long millis = millis(value);
      if (millis >= YEAR_10000 || millis <= -YEAR_10000)
        throw new IllegalArgumentException("past the year 9999");
      return millis;
    } catch (IllegalArgumentException | ArithmeticException e) {
      throw new BadRecordException(
              Documents.quote(StringUtils.abbreviate(String.valueOf(value), 60))
                  + " is not a time in ISO 8601, or in "
                  + EnumNames.of(unit)
                  + " (see timestamp.unit)")
          .within(field);
    }
  }

  private long millis(@Nullable Object value) {
    if (value instanceof Instant time) return time.toEpochMilli();
    if (value instanceof LocalDateTime time) return time.toInstant(ZoneOffset.UTC).toEpochMilli();
    if (value instanceof LocalDate date)
      return zone.convertLocalToUTC(date.toEpochDay() * 86_400_000, false);
    if (value instanceof Long number && unit == Unit.MILLISECONDS) return number;
    String text = String.valueOf(value);
    if (!(value instanceof Number) && !text.matches("-?\\d{1,19}"))
      return ISODateTimeFormat.dateTimeParser().withZoneUTC().parseMillis(text);
    return new BigDecimal(text)
        .scaleByPowerOfTen(
            switch (unit) {
              case SECONDS -> 3;
              case MILLISECONDS -> 0;
              case MICROSECONDS -> -3;
              case NANOSECONDS -> -6;
            })
        .setScale(0, RoundingMode.FLOOR)
        .longValueExact();
  }
}
