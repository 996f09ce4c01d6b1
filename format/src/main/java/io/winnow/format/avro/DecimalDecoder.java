package io.winnow.format.avro;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.winnow.format.BadRecordException;
import io.winnow.format.column.Buffer;
import io.winnow.format.column.LeafBuffer;
import io.winnow.format.schema.Scalar;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A decimal. One with more digits than its column declares would be misread, so it is refused. */
final class DecimalDecoder extends ValueDecoder {
  private static final int MAX_BYTES = 4096;
  private final Scalar type;
  private final int fixedSize;
  private final BigInteger limit;

  DecimalDecoder(Scalar type, int fixedSize) {
    this.type = type;
    this.fixedSize = fixedSize;
    limit = BigInteger.TEN.pow(type.kind() == Scalar.Kind.DECIMAL ? type.precision() : 0);
  }

  private BigInteger read(AvroCursor in) {
    int length = fixedSize < 0 ? in.readLength() : fixedSize;
    if (length == 0 || length > MAX_BYTES)
      throw new BadRecordException(
          "a decimal has " + length + " bytes; it needs 1 to " + MAX_BYTES);
    BigInteger value = new BigInteger(in.bytes, in.take(length), length);
    if (type.kind() == Scalar.Kind.DECIMAL && value.abs().compareTo(limit) >= 0)
      throw new BadRecordException(
          "a decimal has more digits than its precision of " + type.precision());
    if (type.kind() == Scalar.Kind.DECIMAL_TEXT) in.countText(Math.abs(type.scale()));
    return value;
  }

  @Override
  void write(AvroCursor in, Buffer out, int slot) {
    BigInteger value = read(in);
    LeafBuffer column = (LeafBuffer) out;
    if (type.kind() == Scalar.Kind.DECIMAL_TEXT)
      column.add(slot, new BigDecimal(value, type.scale()).toPlainString().getBytes(UTF_8));
    else if (fixedSize >= 0) column.add(slot, in.bytes, in.at - fixedSize, fixedSize);
    else if (type.size() == 0) column.add(slot, value.toByteArray());
    else
      column.add(
          slot,
          ByteBuffer.allocate(8).putLong(value.longValue()).array(),
          8 - type.size(),
          type.size());
  }

  @Override
  void skip(AvroCursor in) {
    read(in);
  }

  @Override
  @Nullable Object find(AvroCursor in, List<String> path) {
    return path.isEmpty() ? new BigDecimal(read(in), type.scale()) : super.find(in, path);
  }
}
