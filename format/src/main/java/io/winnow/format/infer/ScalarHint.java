package io.winnow.format.infer;

import io.winnow.format.BadRecordException;
import io.winnow.format.Documents;
import io.winnow.format.EnumNames;
import io.winnow.format.TextBytes;
import io.winnow.format.schema.AvroScalars;
import io.winnow.format.schema.Exact;
import io.winnow.format.schema.Scalar;
import io.winnow.format.schema.Scalar.Kind;
import io.winnow.format.schema.Times;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.temporal.TemporalAccessor;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.avro.LogicalTypes;
import org.apache.avro.Schema;
import org.jspecify.annotations.Nullable;

/**
 * One of the types that a JSON value can be told to have.
 *
 * @param digits for a timestamp, the power of ten by which a number becomes microseconds; null if
 *     no unit was given
 */
public record ScalarHint(Scalar type, @Nullable Integer digits, ScalarHint.Excess excess) {
  /** What becomes of a number that is told to be a double, and has more digits than one. */
  public enum Excess {
    /** The user has asked for a double. */
    ROUNDED,
    /** It is stored like a value of another type. */
    KEPT
  }

  private ScalarHint(Scalar type, @Nullable Integer digits) {
    this(type, digits, Excess.ROUNDED);
  }

  public ScalarHint with(Excess other) {
    return new ScalarHint(type, digits, other);
  }

  private static final Pattern DECIMAL = Pattern.compile("decimal\\((\\d{1,2}),(\\d{1,2})\\)");
  private static final Map<String, Integer> UNITS =
      Map.of("timestamp(s)", 6, "timestamp(ms)", 3, "timestamp(us)", 0, "timestamp(ns)", -3);

  public static ScalarHint of(Kind kind) {
    return new ScalarHint(Scalar.of(kind), null);
  }

  /** Throws IllegalArgumentException for a name that is no type's. */
  public static ScalarHint parse(String name) {
    Matcher decimal = DECIMAL.matcher(name);
    if (decimal.matches()) {
      int precision = Integer.parseInt(decimal.group(1));
      int scale = Integer.parseInt(decimal.group(2));
      if (precision < 1 || precision > AvroScalars.MAX_PRECISION || scale > precision)
        throw new IllegalArgumentException(
            name + " needs a precision from 1 to 38, and no larger a scale");
      return new ScalarHint(
          AvroScalars.of(
              LogicalTypes.decimal(precision, scale).addToSchema(Schema.create(Schema.Type.BYTES)),
              false),
          null);
    }
    if (name.equals("timestamp") || UNITS.containsKey(name))
      return new ScalarHint(Scalar.of(Kind.TIMESTAMP_MICROS), UNITS.get(name));
    if (name.matches("string|long|double|boolean|date|json"))
      return of(Kind.valueOf(name.toUpperCase(Locale.ROOT)));
    throw new IllegalArgumentException(
        Documents.quote(name)
            + " is not a type: use path:type with timestamp, timestamp(s), timestamp(ms), timestamp(us), timestamp(ns), date, decimal(12,2), map, json, string, long, double or boolean");
  }

  /** The value as its column takes it. The error does not quote it, as it may be private. */
  Object convert(Object value) {
    try {
      return switch (type.kind()) {
        case JSON -> new Typed(type, TextBytes.of(Documents.text(value)), value);
        case STRING ->
            value instanceof Number || value instanceof Boolean ? value.toString() : (String) value;
        case BOOLEAN -> (Boolean) value;
        case LONG -> exact(number(value)).longValueExact();
        case DOUBLE -> asDouble(number(value));
        case DATE ->
            new Typed(
                type, (long) Math.toIntExact(LocalDate.parse((String) value).toEpochDay()), value);
        case TIMESTAMP_MICROS -> timestamp(value);
        default -> new Typed(type, unscaled(value), value);
      };
    } catch (ClassCastException
        | ArithmeticException
        | DateTimeException
        | NumberFormatException e) {
      throw new BadRecordException(
          "the value does not fit the type "
              + (type.kind() == Kind.DECIMAL
                  ? "decimal(" + type.precision() + "," + type.scale() + ")"
                  : type.kind() == Kind.TIMESTAMP_MICROS
                      ? "timestamp"
                      : EnumNames.of(type.kind())));
    }
  }

  private static Number number(Object value) {
    BigDecimal spelled = value instanceof String ? Exact.number(value) : null;
    return spelled != null ? spelled : (Number) value;
  }

  private Object asDouble(Number number) {
    if (excess == Excess.ROUNDED || Fit.converts(Scalar.of(Kind.DOUBLE), number))
      return number.doubleValue();

    return number;
  }

  private static BigDecimal exact(Object value) {
    String text = value instanceof Number ? value.toString() : (String) value;
    BigDecimal number = text.length() > 1100 ? null : new BigDecimal(text);
    // Scaling 1e999999999 would take a gigabyte.
    if (number == null || Math.abs((long) number.scale()) > 1100)
      throw new ArithmeticException("out of range");
    return number;
  }

  private byte[] unscaled(Object value) {
    if (Exact.store(type, exact(value)) instanceof byte[] stored) return stored;
    throw new ArithmeticException("too many digits");
  }

  private Typed timestamp(Object value) {
    if (value instanceof String text) {
      TemporalAccessor time =
          DateTimeFormatter.ISO_DATE_TIME.parseBest(
              text.length() > 10 && text.charAt(10) == ' ' ? text.replaceFirst(" ", "T") : text,
              Instant::from,
              LocalDateTime::from);
      Instant instant =
          time instanceof LocalDateTime local ? local.toInstant(ZoneOffset.UTC) : (Instant) time;
      return new Typed(type, Times.micros(instant), Times.nanosPastMicro(instant), value);
    }
    BigDecimal number = exact((Number) value);
    if (digits == null && Times.couldBeSeconds(number.longValue()))
      throw new BadRecordException(
          "the number could be seconds: give the type as timestamp(s) or timestamp(ms)");
    BigDecimal micros = number.scaleByPowerOfTen(digits == null ? 3 : digits);
    BigDecimal whole = micros.setScale(0, RoundingMode.FLOOR);
    return new Typed(
        type, whole.longValueExact(), micros.subtract(whole).movePointRight(3).intValue(), value);
  }
}
