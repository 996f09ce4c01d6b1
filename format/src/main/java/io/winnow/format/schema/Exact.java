package io.winnow.format.schema;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.winnow.format.TextBytes;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.MathContext;
import java.math.RoundingMode;
import java.nio.ByteBuffer;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.time.temporal.ChronoField;
import java.time.temporal.Temporal;
import java.util.Arrays;
import java.util.Date;
import java.util.HexFormat;
import java.util.UUID;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Converts a scalar to another type where nothing is lost, so that a field keeps one column. Values
 * are as Java has them: String, Boolean, a Number, or what {@link Times} gives.
 */
public final class Exact {
  /**
   * As JSON spells a number. Text such as 007 or +1 is a code, and would not come back the same.
   */
  private static final Pattern NUMBER =
      Pattern.compile("-?(0|[1-9]\\d{0,99})(\\.\\d{1,100})?([eE][-+]?\\d{1,3})?");

  private static final Pattern UUID_TEXT =
      Pattern.compile("\\p{XDigit}{8}(-\\p{XDigit}{4}){3}-\\p{XDigit}{12}");
  private static final int MAX_SCALE = 1100;

  private Exact() {}

  /** Whether values of such a type may convert, or be converted to. */
  public static boolean concerns(Type type) {
    return type instanceof Scalar scalar
        && switch (scalar.kind()) {
          case NULL, BYTES, FIXED, JSON, RECURSIVE, ENUM, ANNOTATED_ENUM -> false;
          default -> true;
        };
  }

  /** The number that a value is or spells; null if it is none, or not finite. */
  public static @Nullable BigDecimal number(Object value) {
    if (value instanceof String text)
      return NUMBER.matcher(text).matches() ? new BigDecimal(text) : null;
    if (value instanceof BigDecimal number)
      return Math.abs((long) number.scale()) <= MAX_SCALE ? number : null;
    if (value instanceof Double || value instanceof Float)
      return Double.isFinite(((Number) value).doubleValue())
          ? new BigDecimal(value.toString())
          : null;
    return value instanceof Number ? new BigDecimal(value.toString()) : null;
  }

  /** Whether the nearest double, printed with as many digits, is this number again. */
  public static boolean isDouble(BigDecimal number) {
    if (Math.abs((long) number.scale()) >= 290) return false;
    int digits = number.stripTrailingZeros().precision();
    double nearest = number.doubleValue();
    if (digits > 17 || !Double.isFinite(nearest)) return false;
    return digits <= 15
        || new BigDecimal(nearest).round(new MathContext(digits)).compareTo(number) == 0
        || BigDecimal.valueOf(nearest).compareTo(number) == 0;
  }

  /** What a column's Long or bytes stand for. */
  public static Object value(Scalar type, Object stored) {
    if (stored instanceof Long number)
      return switch (type.kind()) {
        case BOOLEAN -> number != 0;
        case FLOAT -> (float) Double.longBitsToDouble(number);
        case DOUBLE -> Double.longBitsToDouble(number);
        default -> Times.of(type.kind(), number);
      };
    byte[] bytes = (byte[]) stored;
    return switch (type.kind()) {
      case DECIMAL -> new BigDecimal(new BigInteger(bytes), type.scale());
      case UUID ->
          new UUID(ByteBuffer.wrap(bytes).getLong(0), ByteBuffer.wrap(bytes).getLong(8)).toString();
      default -> new String(bytes, UTF_8);
    };
  }

  /**
   * A column's Long or bytes as a column of another type stores them; null if it cannot. A time is
   * also the number that it came as.
   */
  public static @Nullable Object convert(Scalar from, Object stored, Scalar to) {
    Object value = value(from, stored);
    return store(to, value instanceof Temporal && to.tag().equals("long") ? stored : value);
  }

  /** The Long or the bytes that a column stores for a value; null if it cannot hold it exactly. */
  public static @Nullable Object store(Scalar column, Object value) {
    try {
      return switch (column.kind()) {
        case STRING ->
            value instanceof byte[] || value instanceof Date ? null : TextBytes.of(text(value));
        case UUID_TEXT ->
            value instanceof String text && UUID_TEXT.matcher(text).matches()
                ? text.getBytes(UTF_8)
                : null;
        case UUID ->
            value instanceof String text && UUID_TEXT.matcher(text).matches()
                ? HexFormat.of().parseHex(text.replace("-", ""))
                : null;
        case INT, LONG, FLOAT, DOUBLE, DECIMAL, DECIMAL_TEXT -> storeNumber(column, value);
        case DATE ->
            (long)
                Math.toIntExact(
                    (value instanceof LocalDate date ? date : LocalDate.parse(text(value)))
                        .toEpochDay());
        case TIME_MILLIS, TIME_MICROS ->
            inUnit(
                column,
                0,
                (value instanceof LocalTime time ? time : LocalTime.parse(text(value)))
                    .toNanoOfDay());
        case TIMESTAMP_MILLIS, TIMESTAMP_MICROS, TIMESTAMP_NANOS -> {
          Instant time =
              value instanceof Instant given
                  ? given
                  : OffsetDateTime.parse(text(value)).toInstant();
          yield inUnit(column, time.getEpochSecond(), time.getNano());
        }
        case LOCAL_TIMESTAMP_MILLIS, LOCAL_TIMESTAMP_MICROS, LOCAL_TIMESTAMP_NANOS -> {
          LocalDateTime time =
              value instanceof LocalDateTime given ? given : LocalDateTime.parse(text(value));
          yield inUnit(
              column, time.toEpochSecond(ZoneOffset.UTC), time.get(ChronoField.NANO_OF_SECOND));
        }
        default -> null;
      };
    } catch (ArithmeticException | DateTimeException e) {
      return null;
    }
  }

  private static String text(Object value) {
    return value instanceof BigDecimal number && Math.abs((long) number.scale()) <= MAX_SCALE
        ? number.toPlainString()
        : value.toString();
  }

  private static @Nullable Long inUnit(Scalar column, long seconds, long nanos) {
    String kind = column.kind().name();
    long unit = kind.endsWith("MILLIS") ? 1_000_000 : kind.endsWith("MICROS") ? 1000 : 1;
    // Iceberg holds every time in microseconds.
    if (nanos % unit != 0 || Math.abs(seconds) >= Long.MAX_VALUE / 1_000_000) return null;
    return Math.addExact(Math.multiplyExact(seconds, 1_000_000_000 / unit), nanos / unit);
  }

  private static @Nullable Object storeNumber(Scalar column, Object value) {
    BigDecimal number = number(value);
    if (number == null) return null;
    return switch (column.kind()) {
      case INT -> (long) number.intValueExact();
      case LONG -> number.longValueExact();
      case FLOAT ->
          Float.isFinite(number.floatValue())
                  && new BigDecimal(Float.toString(number.floatValue())).compareTo(number) == 0
              ? Double.doubleToRawLongBits(number.floatValue())
              : null;
      // Past 2^53 a whole number may print the same, but a sum or a cast would show another.
      case DOUBLE ->
          isDouble(number) && number.abs().doubleValue() < 0x1p53
              ? Double.doubleToRawLongBits(number.doubleValue())
              : null;
      case DECIMAL_TEXT ->
          number.setScale(column.scale(), RoundingMode.UNNECESSARY).toPlainString().getBytes(UTF_8);
      default -> unscaled(column, number.setScale(column.scale(), RoundingMode.UNNECESSARY));
    };
  }

  private static byte @Nullable [] unscaled(Scalar column, BigDecimal number) {
    byte[] least = number.unscaledValue().toByteArray();
    if (number.precision() > column.precision()
        || (column.size() > 0 && least.length > column.size())) return null;
    if (column.size() == 0) return least;
    byte[] padded = new byte[column.size()];
    Arrays.fill(padded, (byte) (least[0] >> 7));
    System.arraycopy(least, 0, padded, padded.length - least.length, least.length);
    return padded;
  }
}
