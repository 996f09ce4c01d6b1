package io.winnow.format.infer;

import com.fasterxml.jackson.annotation.JsonValue;
import io.winnow.format.schema.Scalar;
import io.winnow.format.schema.Times;
import java.math.BigDecimal;
import java.math.BigInteger;

/**
 * A value without a schema that has been given a type which JSON lacks.
 *
 * @param stored a Long, or the bytes of a binary column
 * @param nanos what a timestamp has beyond its stored microseconds
 * @param original what stands for it inside JSON text
 */
public record Typed(Scalar type, Object stored, int nanos, @JsonValue Object original) {
  Typed(Scalar type, Object stored, Object original) {
    this(type, stored, 0, original);
  }

  /** As a partitioner sees it. */
  public Object logical() {
    if (stored instanceof Long number) return Times.of(type.kind(), number);
    return type.kind() == Scalar.Kind.DECIMAL
        ? new BigDecimal(new BigInteger((byte[]) stored), type.scale())
        : original;
  }
}
