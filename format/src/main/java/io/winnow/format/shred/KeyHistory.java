package io.winnow.format.shred;

import io.winnow.format.settings.WriterSettings;
import java.util.Map;
import java.util.function.Predicate;

/** Decides from a file's sample which keys are frequent enough to get a sidecar for good. */
public interface KeyHistory {
  /** Judges by the sample alone, which suits a file that belongs to no table. */
  KeyHistory EACH_FILE_ALONE =
      (path, counts, maps, isNew, settings) ->
          key -> counts.getOrDefault(key, 0) >= Math.max(2, settings.minFrequency * maps);

  /**
   * Takes in how often each key occurred in some maps, and returns the test for a frequent key.
   *
   * @param isNew whether the table is about to shred this map for the first time
   */
  Predicate<String> frequentKeys(
      String path, Map<String, Integer> counts, int maps, boolean isNew, WriterSettings settings);

  /** Is told of a frequent key that got no sidecar, as the table learns keys only once. */
  default void proposes(String path, String key) {}
}
