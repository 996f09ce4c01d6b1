package io.winnow.lake.iceberg.upsert;

import java.util.Arrays;
import java.util.BitSet;

/**
 * Where a rewrite that keeps the order of rows has put those of one file. It takes a bit and a half
 * for each.
 */
final class MovedRows {
  private final int target;
  private final long[] dropped;

  /** For each word of that, the new position of its first row that stays. */
  private final int[] starts;

  /** The rows begin at a position of the file with that number. */
  MovedRows(int target, int start, BitSet dropped, int rows) {
    this.target = target;
    this.dropped = Arrays.copyOf(dropped.toLongArray(), rows / Long.SIZE + 1);
    starts = new int[this.dropped.length];
    for (int word = 0, next = start; word < starts.length; word++) {
      starts[word] = next;
      next += Long.bitCount(~this.dropped[word]);
    }
  }

  /** 0 for a row that was left out. */
  long placeOf(int row) {
    long kept = ~dropped[row / Long.SIZE];
    long bit = 1L << row;
    return (kept & bit) == 0
        ? 0
        : KeyIndex.place(target, starts[row / Long.SIZE] + Long.bitCount(kept & (bit - 1)));
  }
}
