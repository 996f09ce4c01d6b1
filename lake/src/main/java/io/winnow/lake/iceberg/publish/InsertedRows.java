package io.winnow.lake.iceberg.publish;

import io.winnow.lake.iceberg.catalog.IcebergCatalog;
import io.winnow.lake.iceberg.catalog.LoadedTable;
import io.winnow.lake.iceberg.catalog.TableName;
import io.winnow.lake.iceberg.schema.Evolution;
import io.winnow.lake.iceberg.write.IcebergTarget;
import io.winnow.lake.metadata.SchemaLog;
import io.winnow.lake.metadata.TablePath;
import io.winnow.lake.metadata.TableSchema;
import java.util.Map;
import java.util.Optional;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotSummary;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.util.PropertyUtil;
import org.apache.iceberg.util.SnapshotUtil;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Rows that another program has added to a table. Their hot keys may be in the map alone. */
final class InsertedRows {
  private static final Logger LOG = LoggerFactory.getLogger(InsertedRows.class);

  private InsertedRows() {}

  /**
   * Makes the table's sidecars partial, if there are such rows since Winnow's last append. Returns
   * the table as it is then, if that has renamed columns.
   */
  static Optional<LoadedTable> endCompleteness(
      IcebergCatalog catalog, TableName name, LoadedTable table) {
    if (!table.changedByOthers() || !existIn(table.metadata())) return Optional.empty();
    SchemaLog schemas = new SchemaLog(new TablePath(catalog.io().store(), name.folder()));
    schemas.update(TableSchema::withOtherWritersFiles);
    Schema before = table.metadata().schema();
    if (!Evolution.hasSidecars(before)) return Optional.empty();
    IcebergTarget.evolve(catalog, name, schemas);
    LoadedTable evolved = catalog.load(name).orElseThrow();
    if (evolved.metadata().schema().sameSchema(before)) return Optional.empty();
    LOG.warn(
        "Another program has added rows to {}, so its sidecars are partial now, and their names end in __partial",
        name);
    return Optional.of(evolved);
  }

  private static boolean existIn(TableMetadata metadata) {
    if (metadata.currentSnapshot() == null) return false;
    for (Snapshot snapshot :
        SnapshotUtil.ancestorsOf(metadata.currentSnapshot().snapshotId(), metadata::snapshot)) {
      Map<String, String> summary = snapshot.summary();
      if (summary.containsKey(LoadedTable.APPENDED)) return false;
      // A delete or a compaction may write rows too, but only such as the table had.
      if (count(summary, SnapshotSummary.ADDED_RECORDS_PROP)
          > count(summary, SnapshotSummary.DELETED_RECORDS_PROP)
              + count(summary, SnapshotSummary.ADDED_POS_DELETES_PROP)) return true;
    }
    return false;
  }

  private static long count(Map<String, String> summary, String entry) {
    return PropertyUtil.propertyAsLong(summary, entry, 0);
  }
}
