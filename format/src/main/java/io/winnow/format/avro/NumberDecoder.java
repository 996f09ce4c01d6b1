package io.winnow.format.avro;

import io.winnow.format.BadRecordException;
import io.winnow.format.column.Buffer;
import io.winnow.format.column.LeafBuffer;
import io.winnow.format.layout.UniformColumns;
import io.winnow.format.page.Bytes;
import io.winnow.format.schema.Scalar;
import io.winnow.format.schema.Times;
import java.util.List;
import org.apache.avro.Schema;
import org.jspecify.annotations.Nullable;

/** A boolean, integer or float, with any logical type on top of it. */
final class NumberDecoder extends ValueDecoder {
  private final Schema.Type wire;
  private final Scalar.Kind kind;

  private final boolean becomesMicros;

  NumberDecoder(Schema.Type wire, Scalar.Kind kind, boolean uniformColumns) {
    becomesMicros =
        uniformColumns
            && (kind == Scalar.Kind.TIMESTAMP_MILLIS || kind == Scalar.Kind.LOCAL_TIMESTAMP_MILLIS);
    this.wire = wire;
    this.kind = kind;
  }

  boolean isLong() {
    return wire == Schema.Type.LONG && !becomesMicros;
  }

  private long read(AvroCursor in) {
    if (wire == Schema.Type.LONG)
      return becomesMicros ? UniformColumns.checkMillis(in.readLong()) : in.readLong();
    if (wire == Schema.Type.DOUBLE) return Bytes.longAt(in.bytes, in.take(8));
    if (wire == Schema.Type.FLOAT)
      return Double.doubleToRawLongBits(Float.intBitsToFloat(Bytes.intAt(in.bytes, in.take(4))));
    long value = wire == Schema.Type.INT ? in.readLong() : in.readByte();
    if (wire == Schema.Type.INT ? value != (int) value : (value & ~1) != 0)
      throw new BadRecordException(value + " is not a valid " + wire.getName());
    return value;
  }

  @Override
  void write(AvroCursor in, Buffer out, int slot) {
    ((LeafBuffer) out).add(slot, read(in));
  }

  @Override
  void skip(AvroCursor in) {
    read(in);
  }

  @Override
  @Nullable Object find(AvroCursor in, List<String> path) {
    if (!path.isEmpty()) return super.find(in, path);
    long value = read(in);
    return switch (kind) {
      case BOOLEAN -> value != 0;
      case FLOAT, DOUBLE -> Double.longBitsToDouble(value);
      default -> Times.of(kind, value);
    };
  }
}
