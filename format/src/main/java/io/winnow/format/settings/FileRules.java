package io.winnow.format.settings;

import io.winnow.format.schema.MapLayout;
import java.util.List;

/**
 * What a table's readers need of its files, whatever the settings say.
 *
 * @param uniformColumns whether times and decimals have the one form that {@code UniformColumns}
 *     gives them
 * @param fieldIds whether columns are found by their ids, so that each needs one
 * @param fullLists whether the items of lists and maps keep all their fields, and groups their
 *     required ones
 * @param layout that of shredded maps, unless a setting chooses
 * @param sortedBy the paths that the table is to be sorted by. A map's key among them is always
 *     hot.
 */
public record FileRules(
    boolean uniformColumns,
    boolean fieldIds,
    boolean fullLists,
    MapLayout layout,
    List<List<String>> sortedBy) {
  /** For files that are read as plain Parquet. */
  public static final FileRules NONE =
      new FileRules(false, false, false, MapLayout.SIDECAR, List.of());

  public FileRules withSortedBy(List<List<String>> paths) {
    return new FileRules(uniformColumns, fieldIds, fullLists, layout, paths);
  }
}
