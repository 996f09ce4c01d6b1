package io.winnow.format.shred;

import io.winnow.format.schema.MapLayout;
import io.winnow.format.schema.Names;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * The hot keys of a map whose layout names columns by the keys themselves. Engines ignore the case
 * of such names, so no two may differ only in that.
 */
final class MemberNames {
  private final MapLayout layout;
  private final Map<String, String> keysByName = new HashMap<>();
  private final Map<String, Long> spellings;

  MemberNames(MapLayout layout, Set<String> known, Set<String> sampled) {
    this.layout = layout;
    known.forEach(key -> keysByName.put(Names.fold(key), key));
    spellings =
        layout == MapLayout.NESTED
            ? sampled.stream().collect(Collectors.groupingBy(Names::fold, Collectors.counting()))
            : Map.of();
  }

  /** Gives a key its name, if it can have it. */
  boolean claim(String key) {
    if (layout != MapLayout.NESTED && layout != MapLayout.VARIANT) return true;
    return (layout == MapLayout.NESTED ? Names.canNameMember(key) : !key.isEmpty())
        && keysByName.computeIfAbsent(Names.fold(key), name -> key).equals(key);
  }

  /**
   * As {@link #claim}, unless a query for another of the sample's keys would then get this one's
   * values.
   */
  boolean claimUnlessAmbiguous(String key) {
    return spellings.getOrDefault(Names.fold(key), 1L) == 1 && claim(key);
  }
}
