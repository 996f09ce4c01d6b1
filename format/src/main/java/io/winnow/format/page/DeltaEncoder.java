package io.winnow.format.page;

import java.util.Arrays;

/** Parquet's DELTA_BINARY_PACKED, in blocks of 128 values with four miniblocks. */
final class DeltaEncoder {
  private final long[] deltas = new long[128];

  /** For {@code narrow} (32-bit) columns the arithmetic wraps at 32 bits, as readers expect. */
  void encode(long[] values, int from, int to, boolean narrow, Bytes out) {
    out.writeVarint(128);
    out.writeVarint(4);
    out.writeVarint(to - from);
    out.writeZigzag(to > from ? values[from] : 0);
    for (int block = from + 1; block < to; block += 128) {
      int count = Math.min(128, to - block);
      long min = Long.MAX_VALUE;
      for (int i = 0; i < count; i++) {
        long delta = values[block + i] - values[block + i - 1];
        deltas[i] = narrow ? (int) delta : delta;
        min = Math.min(min, deltas[i]);
      }
      for (int i = 0; i < count; i++) deltas[i] -= min;
      Arrays.fill(deltas, count, 128, 0);
      out.writeZigzag(min);
      int widths = out.size();
      out.writeInt(0);
      for (int mini = 0; mini < count; mini += 32) {
        long all = 0;
        for (int i = mini; i < mini + 32; i++) all |= deltas[i];
        int width = 64 - Long.numberOfLeadingZeros(all);
        out.array()[widths + mini / 32] = (byte) width;
        pack(mini, width, out);
      }
    }
  }

  private void pack(int from, int width, Bytes out) {
    long bits = 0;
    int used = 0;
    for (int i = from; i < from + 32; i++) {
      bits |= deltas[i] << used;
      used += width;
      if (used >= 64) {
        out.writeLong(bits);
        used -= 64;
        bits = used == 0 ? 0 : deltas[i] >>> (width - used);
      }
    }
    if (used > 0) out.writeInt((int) bits);
  }
}
