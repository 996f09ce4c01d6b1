package io.winnow.lake.merge;

import java.util.List;
import java.util.Map;
import java.util.function.ToDoubleFunction;
import java.util.function.ToIntFunction;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;

/**
 * Which files of a table with a key are worth a rewrite. Nearly all have deleted rows, so their
 * chunks cannot be copied, and each rewrite must earn its cost.
 */
public record Reclaiming(CompactionSettings settings) {
  /**
   * A scan then reads at most 1.43 rows for each that it returns, and a change has at most 2.3 rows
   * rewritten.
   */
  private static final double MOST_DEAD = 0.3;

  /** This many files of about one size are merged. Sizes are of one class up to this factor. */
  private static final int FAN_IN = 10;

  private static final long SMALLEST_CLASS_BYTES = 256 << 10;

  /** Of one partition's files, given their sizes and the share of their rows that is deleted. */
  public <T> List<T> choose(List<T> files, ToLongFunction<T> size, ToDoubleFunction<T> deadShare) {
    ToIntFunction<T> sizeClass =
        file ->
            (int)
                (Math.log(Math.max(1, (double) size.applyAsLong(file) / SMALLEST_CLASS_BYTES))
                    / Math.log(FAN_IN));
    Map<Integer, Long> counts =
        files.stream()
            .filter(file -> settings.isSmall(size.applyAsLong(file)))
            .collect(Collectors.groupingBy(sizeClass::applyAsInt, Collectors.counting()));
    return files.stream()
        .filter(
            file ->
                deadShare.applyAsDouble(file) >= MOST_DEAD
                    || (settings.isSmall(size.applyAsLong(file))
                        && counts.getOrDefault(sizeClass.applyAsInt(file), 0L) >= FAN_IN))
        .toList();
  }
}
