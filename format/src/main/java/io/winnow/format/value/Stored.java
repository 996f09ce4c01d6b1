package io.winnow.format.value;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.winnow.format.json.JsonLines;
import io.winnow.format.schema.Exact;
import io.winnow.format.schema.Scalar;
import java.math.BigDecimal;
import java.time.temporal.ChronoUnit;
import java.time.temporal.Temporal;
import org.jspecify.annotations.Nullable;

/**
 * A scalar as its column has it.
 *
 * @param stored a Long, or the bytes of a binary column
 * @param nanos what a time has beyond its microseconds
 */
public record Stored(Scalar type, Object stored, int nanos) {
  public Stored(Scalar type, Object stored) {
    this(type, stored, 0);
  }

  /** As Java has it: text, a number, a boolean, a time, bytes, or the maps and lists of JSON. */
  public @Nullable Object logical() {
    if (stored instanceof byte[] bytes)
      return switch (type.kind()) {
        case BYTES, FIXED -> bytes;
        case JSON, RECURSIVE -> JsonLines.parse(new String(bytes, UTF_8));
        case DECIMAL_TEXT -> new BigDecimal(new String(bytes, UTF_8));
        default -> Exact.value(type, bytes);
      };
    Object value = Exact.value(type, stored);
    return nanos != 0 && value instanceof Temporal time
        ? time.plus(nanos, ChronoUnit.NANOS)
        : value;
  }
}
