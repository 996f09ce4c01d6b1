package io.winnow.lake.iceberg.catalog;

import io.winnow.format.Documents;
import org.apache.iceberg.types.TypeUtil;

/** What Winnow can do with a table that has features of Iceberg's later format versions. */
public final class TableFeatures {
  /** The one that Winnow writes. */
  public static final int VERSION = 2;

  private TableFeatures() {}

  /** Winnow's reader would give null where an old file's rows have a column's default. */
  public static void checkReadable(LoadedTable table) {
    TypeUtil.indexById(table.metadata().schema().asStruct()).values().stream()
        .filter(column -> column.initialDefault() != null)
        .findFirst()
        .ifPresent(
            column -> {
              throw new IcebergException(
                  table.name(),
                  "has a default for the column "
                      + Documents.quote(column.name())
                      + ", which Winnow's reader does not fill in. Read it with an engine");
            });
  }

  public static void checkRewritable(LoadedTable table) {
    if (table.metadata().formatVersion() > VERSION)
      throw new IcebergException(
          table.name(),
          "has format version "
              + table.metadata().formatVersion()
              + ", whose row lineage and column defaults Winnow would not keep. Have an engine change its files");
  }

  public static void checkWritable(LoadedTable table) {
    if (table.metadata().formatVersion() != VERSION)
      throw new IcebergException(
          table.name(),
          "has format version "
              + table.metadata().formatVersion()
              + ", and Winnow writes version "
              + VERSION);
  }
}
