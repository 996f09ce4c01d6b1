package io.winnow.lake.origin;

import static java.util.Objects.requireNonNull;

/**
 * Gives each origin a number, so that the numbers of a run of commits add up to a value that
 * depends only on where the run starts and ends. That shows whether the run's rows are all there
 * exactly once, even when joining has made its commits and files impossible to tell apart.
 *
 * <p>Each offset at which a commit ends has a pseudo-random value. So has each boundary between a
 * commit's files, and between a file's shares. An origin's checksum is the value at its end minus
 * the value at its start, modulo 2^64. This is part of the storage format.
 */
public final class OriginChecksum {
  private OriginChecksum() {}

  /**
   * Returns the sum for all commits after the one that ended at an offset, up to the one that ended
   * at another.
   */
  public static long between(long previous, long next) {
    return mix(next) - mix(previous);
  }

  public static long of(Origin origin) {
    Origin.Commit commit = requireNonNull(origin.commit());
    long start = origin.joined() != null ? 0 : beforeFile(commit, commit.index());
    long end =
        origin.joined() != null
            ? origin.joined().checksum()
            : beforeFile(commit, commit.index() + 1);
    Origin.Share share = origin.share();
    return share == null
        ? end - start
        : beforeRow(origin.end(), share.of(), start, end)
            - beforeRow(share.from(), share.of(), start, end);
  }

  private static long beforeFile(Origin.Commit commit, int index) {
    return index == 0
        ? mix(commit.previous())
        : index == commit.files() ? mix(commit.next()) : mix(mix(commit.next()) + index);
  }

  private static long beforeRow(long row, long rows, long start, long end) {
    return row == 0 ? start : row == rows ? end : mix(mix(end) + row);
  }

  /** The output function of SplitMix64. */
  private static long mix(long value) {
    long bits = value + 0x9E3779B97F4A7C15L;
    bits = (bits ^ (bits >>> 30)) * 0xBF58476D1CE4E5B9L;
    bits = (bits ^ (bits >>> 27)) * 0x94D049BB133111EBL;
    return bits ^ (bits >>> 31);
  }
}
