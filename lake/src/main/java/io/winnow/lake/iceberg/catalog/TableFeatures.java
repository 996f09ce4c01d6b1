package io.winnow.lake.iceberg.catalog;

import org.apache.iceberg.TableProperties;

/** Which of Iceberg's format versions and features Winnow can keep. */
public final class TableFeatures {
  /**
   * That of a new table, unless another is asked for. Athena and older engines read no later one.
   */
  public static final int DEFAULT_VERSION = 2;

  /**
   * The version with row lineage, deletion vectors and column defaults, and the newest that Winnow
   * knows.
   */
  public static final int WITH_LINEAGE = 3;

  private TableFeatures() {}

  /** Throws for a table whose files Winnow might misread, or change wrongly. */
  public static void checkKnown(LoadedTable table) {
    if (table.metadata().formatVersion() > WITH_LINEAGE) throw ofAnotherVersion(table);
    if (table.has(TableProperties.ENCRYPTION_TABLE_KEY))
      throw new IcebergException(
          table.name(), "is encrypted by Iceberg, and Winnow has only the store's own encryption");
  }

  public static void checkWritable(LoadedTable table) {
    checkKnown(table);
    if (table.metadata().formatVersion() < DEFAULT_VERSION) throw ofAnotherVersion(table);
  }

  private static IcebergException ofAnotherVersion(LoadedTable table) {
    return new IcebergException(
        table.name(),
        "has format version "
            + table.metadata().formatVersion()
            + ", and Winnow writes versions "
            + DEFAULT_VERSION
            + " and "
            + WITH_LINEAGE);
  }
}
