package io.winnow.lake.iceberg.upkeep;

import io.winnow.format.schema.Struct;
import io.winnow.format.stitch.Covering;
import io.winnow.format.stitch.MergeInputs;
import io.winnow.format.stitch.Stitcher;
import io.winnow.lake.commit.Origin;
import io.winnow.lake.iceberg.catalog.LoadedTable;
import io.winnow.lake.iceberg.catalog.TableName;
import io.winnow.lake.iceberg.schema.FileMetrics;
import io.winnow.lake.iceberg.schema.NameMappings;
import io.winnow.lake.merge.CompactionSettings;
import io.winnow.lake.merge.MergedUpload;
import io.winnow.lake.metadata.FieldIds;
import io.winnow.lake.metadata.IcebergLink;
import io.winnow.lake.metadata.SchemaLog;
import io.winnow.lake.metadata.TablePath;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.store.StoreException;
import java.util.List;
import java.util.Map;
import java.util.function.LongConsumer;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.FileFormat;

/**
 * A file that is made of an Iceberg table's files, and is not in the table yet.
 *
 * @param sweeps the table's count of them before the file was begun
 */
public record Successor(MergedUpload upload, DataFile file, long sweeps) {
  /** Whether it can still be committed: a sweep of {@link Orphans} may have removed it. */
  public boolean isIntactIn(LoadedTable table) {
    return table.sweeps() == sweeps;
  }

  /**
   * Gives field ids to the null columns that a merge adds. Files that have no ids go on without.
   */
  public static Covering fieldIdsOf(ObjectStore store, TableName name) {
    IcebergLink link = new SchemaLog(new TablePath(store, name.folder())).load().schema().iceberg();
    FieldIds written = link == null ? FieldIds.NONE : link.ids();
    return new Covering(
        Struct.EMPTY,
        columns ->
            columns.children().stream().anyMatch(column -> column.element().isSetField_id())
                ? written.giveTo(columns, written)
                : columns);
  }

  /** Writes it beside its first input, and in the same partition. */
  public static Successor write(
      LoadedTable table,
      DataFile first,
      MergeInputs merge,
      List<Origin> origins,
      Stitcher.Mode mode,
      CompactionSettings settings,
      LongConsumer throttle) {
    ObjectStore store = table.io().store();
    MergedUpload upload =
        MergedUpload.write(
            store,
            merge,
            origins,
            Map.of(Orphans.TABLE, table.metadata().uuid()),
            MergedUpload.keyFor(merge),
            mode,
            settings,
            throttle);
    if (!upload.file().complete(store))
      throw new StoreException(
          StoreException.Reason.UPLOAD_GONE,
          "the upload of " + store.url(upload.file().key()) + " was aborted",
          null);
    return new Successor(
        upload,
        DataFiles.builder(table.metadata().spec(first.specId()))
            .withPath(table.io().location(upload.file().key()))
            .withFormat(FileFormat.PARQUET)
            .withFileSizeInBytes(upload.file().size())
            .withPartition(first.partition())
            .withMetrics(
                new FileMetrics(table.metadata())
                    .of(
                        upload.footer(),
                        FileMetrics.columns(upload.footer(), NameMappings.of(table.metadata()))))
            .build(),
        table.sweeps());
  }

  public String key() {
    return upload.file().key();
  }
}
