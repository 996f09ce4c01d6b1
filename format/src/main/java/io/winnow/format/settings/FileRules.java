package io.winnow.format.settings;

import io.winnow.format.schema.MapLayout;

/**
 * What a table's readers need of its files, whatever the settings say.
 *
 * @param uniformColumns whether times and decimals have the one form that {@code UniformColumns}
 *     gives them
 * @param fieldIds whether columns are found by their ids, so that each needs one
 * @param fullLists whether the items of lists and maps keep all their fields, and groups their
 *     required ones
 * @param layout that of shredded maps, unless a setting chooses
 */
public record FileRules(
    boolean uniformColumns, boolean fieldIds, boolean fullLists, MapLayout layout) {
  /** For files that are read as plain Parquet. */
  public static final FileRules NONE = new FileRules(false, false, false, MapLayout.SIDECAR);
}
