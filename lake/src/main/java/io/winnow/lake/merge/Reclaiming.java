package io.winnow.lake.merge;

import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.ToDoubleFunction;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;

/**
 * Which files of a table with a key are worth a rewrite. Nearly all have deleted rows, so their
 * chunks cannot be copied, and each rewrite must earn its cost.
 */
public record Reclaiming(CompactionSettings settings) {
  private static final double MOST_DEAD_IN_A_FILE = 0.4;

  /**
   * What a scan pays for. The files that have lost most go first, so each rewrite frees about twice
   * this share.
   */
  private static final double MOST_DEAD_IN_A_PARTITION = 0.17;

  /** This many files of about one size are merged. Sizes are of one class up to this factor. */
  private static final int FAN_IN = 10;

  private static final long SMALLEST_CLASS_BYTES = 256 << 10;

  /**
   * Smaller than in other tables, so that the files which have lost most can be rewritten without
   * the rest.
   */
  public long fileBytes() {
    return settings.targetBytes() / 8;
  }

  /** Of one partition's files, given their sizes and the share of their rows that is deleted. */
  public <T> List<T> choose(List<T> files, ToLongFunction<T> size, ToDoubleFunction<T> deadShare) {
    Map<T, Double> dead = new LinkedHashMap<>();
    files.forEach(file -> dead.put(file, deadShare.applyAsDouble(file)));
    double deadBytes =
        dead.entrySet().stream()
            .mapToDouble(file -> file.getValue() * size.applyAsLong(file.getKey()))
            .sum();
    double liveBytes = files.stream().mapToLong(size).sum() - deadBytes;
    Set<T> chosen = new LinkedHashSet<>();
    for (Map.Entry<T, Double> file :
        dead.entrySet().stream()
            .sorted(Map.Entry.<T, Double>comparingByValue().reversed())
            .toList()) {
      if (file.getValue() == 0
          || (file.getValue() < MOST_DEAD_IN_A_FILE
              && deadBytes <= MOST_DEAD_IN_A_PARTITION * (deadBytes + liveBytes))) break;
      chosen.add(file.getKey());
      deadBytes -= file.getValue() * size.applyAsLong(file.getKey());
    }
    files.stream()
        .filter(file -> size.applyAsLong(file) < fileBytes() / 4)
        .collect(
            Collectors.groupingBy(
                file ->
                    (int)
                        (Math.log(
                                Math.max(1, (double) size.applyAsLong(file) / SMALLEST_CLASS_BYTES))
                            / Math.log(FAN_IN)),
                TreeMap::new,
                Collectors.toList()))
        .values()
        .stream()
        .filter(alike -> alike.size() >= FAN_IN)
        .forEach(chosen::addAll);
    return List.copyOf(chosen);
  }
}
