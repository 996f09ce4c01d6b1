package io.winnow.lake.iceberg.upkeep;

import io.winnow.format.stitch.Merge;
import io.winnow.format.stitch.Stitcher;
import io.winnow.lake.commit.Origin;
import io.winnow.lake.compact.CompactionSettings;
import io.winnow.lake.compact.MergedUpload;
import io.winnow.lake.iceberg.catalog.IcebergTable;
import io.winnow.lake.iceberg.schema.FileMetrics;
import io.winnow.lake.iceberg.schema.NameMappings;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.store.StoreException;
import java.util.List;
import java.util.function.LongConsumer;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.FileFormat;

/** A file that is made of an Iceberg table's files, and is not in the table yet. */
public record Successor(MergedUpload upload, DataFile file) {
  /** Writes it beside its first input, and in the same partition. */
  public static Successor write(
      IcebergTable table,
      DataFile first,
      Merge merge,
      List<Origin> origins,
      Stitcher.Mode mode,
      CompactionSettings settings,
      LongConsumer throttle) {
    ObjectStore store = table.io().store();
    MergedUpload upload =
        MergedUpload.write(
            store, merge, origins, MergedUpload.keyFor(merge), mode, settings, throttle);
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
            .build());
  }

  public String key() {
    return upload.file().key();
  }
}
