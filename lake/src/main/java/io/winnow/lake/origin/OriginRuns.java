package io.winnow.lake.origin;

import com.github.luben.zstd.ZstdCompressCtx;
import com.github.luben.zstd.ZstdInputStreamNoFinalizer;
import io.winnow.format.page.Bytes;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.function.IntSupplier;

/**
 * The index of each row's origin, run-length encoded. Each run is two varints: the index and the
 * number of rows.
 */
final class OriginRuns {
  interface Visitor {
    void run(int origin, int start, int count);
  }

  private final Bytes bytes = new Bytes(16);

  // The last run, which may still grow.
  private int last;
  private int lastCount;

  void add(int origin, int count) {
    if (count == 0) return;
    if (origin != last) endRun();
    last = origin;
    lastCount += count;
  }

  long retainedBytes() {
    return bytes.array().length;
  }

  private void endRun() {
    if (lastCount == 0) return;
    bytes.writeVarint(last);
    bytes.writeVarint(lastCount);
    lastCount = 0;
  }

  private ByteBuffer pairs() {
    endRun();
    return ByteBuffer.wrap(bytes.array(), 0, bytes.size());
  }

  private static int varint(ByteBuffer in) {
    int value = 0;
    for (int shift = 0; ; shift += 7) {
      byte next = in.get();
      value |= (next & 0x7F) << shift;
      if (next >= 0) return value;
    }
  }

  void forEach(Visitor visitor) {
    ByteBuffer in = pairs();
    for (int start = 0; in.hasRemaining(); ) {
      int origin = varint(in);
      int count = varint(in);
      visitor.run(origin, start, count);
      start += count;
    }
  }

  /** Returns a supplier that gives the origin of each row in turn. */
  IntSupplier rows() {
    ByteBuffer in = pairs();
    return new IntSupplier() {
      private int origin;
      private int left;

      @Override
      public int getAsInt() {
        if (left == 0) {
          origin = varint(in);
          left = varint(in);
        }
        left--;
        return origin;
      }
    };
  }

  byte[] compressed() {
    endRun();
    try (ZstdCompressCtx zstd = new ZstdCompressCtx()) {
      return zstd.setChecksum(true).compress(bytes.copy());
    }
  }

  /**
   * A run takes at most ten bytes, so reading stops at ten bytes a row. Longer content is damaged.
   */
  static OriginRuns decompress(byte[] compressed, long rows) throws IOException {
    OriginRuns runs = new OriginRuns();
    try (InputStream in = new ZstdInputStreamNoFinalizer(new ByteArrayInputStream(compressed))) {
      runs.bytes.write(in.readNBytes((int) Math.min(Integer.MAX_VALUE - 8, 10 * rows + 1)));
    }
    return runs;
  }
}
