package io.winnow.format.avro;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.winnow.format.column.Buffer;
import io.winnow.format.column.LeafBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A string, bytes or fixed value, which is stored as it is. */
final class BytesDecoder extends ValueDecoder {
  private final int fixedSize;
  private final boolean text;

  /** The size is -1 unless the type is fixed. */
  BytesDecoder(int fixedSize, boolean text) {
    this.fixedSize = fixedSize;
    this.text = text;
  }

  boolean isText() {
    return text;
  }

  @Override
  boolean isEmpty() {
    return fixedSize == 0;
  }

  static void writeText(AvroCursor in, LeafBuffer out, int slot) {
    int length = in.readLength();
    int from = in.at;
    in.at = from + length;
    if (out.add(slot, in.bytes, from, length)) in.checkText(from, length);
  }

  private int length(AvroCursor in) {
    return fixedSize < 0 ? in.readLength() : fixedSize;
  }

  @Override
  void write(AvroCursor in, Buffer out, int slot) {
    int length = length(in);
    int from = in.take(length);
    if (((LeafBuffer) out).add(slot, in.bytes, from, length) && text) in.checkText(from, length);
  }

  @Override
  void skip(AvroCursor in) {
    int length = length(in);
    int from = in.take(length);
    if (text && in.strict) in.checkText(from, length);
  }

  @Override
  @Nullable Object find(AvroCursor in, List<String> path) {
    if (!path.isEmpty() || !text) return super.find(in, path);
    int length = length(in);
    return new String(in.bytes, in.take(length), length, UTF_8);
  }
}
