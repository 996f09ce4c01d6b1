package io.winnow.format.shred;

import io.winnow.format.schema.Field;
import io.winnow.format.settings.WriterSettings;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/** What a table knows of its maps beyond its schema, by which keys get a sidecar for good. */
public interface KeyHistory {
  /** Judges by the sample alone, which suits a file that belongs to no table. */
  KeyHistory EACH_FILE_ALONE =
      (path, counts, maps, isNew, settings) ->
          key -> counts.getOrDefault(key, 0) >= Math.max(2, settings.minFrequency * maps);

  /**
   * Takes in how often each key occurred in some maps, and returns the test for a frequent key.
   *
   * @param isNew whether the table is making its first choice of this map's keys
   */
  Predicate<String> frequentKeys(
      String path, Map<String, Integer> counts, int maps, boolean isNew, WriterSettings settings);

  /** Is told of a frequent key that got no sidecar, as the table learns keys only once. */
  default void proposes(String path, String key) {}

  /** Whether the table has had too few of these maps to end its first choice of keys. */
  default boolean isStillChoosing(String path) {
    return false;
  }

  /** Whether the table may have this as a plain map that its schema does not know of. */
  default boolean mayHavePlainMap(List<Field> path) {
    return false;
  }
}
