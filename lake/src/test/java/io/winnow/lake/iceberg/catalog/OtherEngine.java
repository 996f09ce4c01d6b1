package io.winnow.lake.iceberg.catalog;

import static java.util.Objects.requireNonNull;

import io.winnow.lake.store.ObjectStore;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.UUID;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.deletes.PositionDelete;
import org.apache.iceberg.deletes.PositionDeleteWriter;
import org.apache.iceberg.parquet.Parquet;

/**
 * A table with no catalog as another program has it, with Iceberg's own retries and none of
 * Winnow's properties.
 */
public final class OtherEngine {
  private OtherEngine() {}

  public static BaseTable table(ObjectStore store, String folder) {
    BucketOperations operations = new BucketOperations(store, folder);
    requireNonNull(operations.refresh(), "there is no table");
    return new BaseTable(operations, folder, report -> {});
  }

  /** Commits a position delete. The partition is null if the spec has no fields. */
  public static void deleteFirstRow(
      BaseTable table, String file, PartitionSpec spec, StructLike partition) {
    try {
      PositionDeleteWriter<Object> writer =
          Parquet.writeDeletes(
                  table
                      .io()
                      .newOutputFile(table.location() + "/data/" + UUID.randomUUID() + ".parquet"))
              .set(TableProperties.DELETE_PARQUET_COMPRESSION, "uncompressed")
              .withSpec(spec)
              .withPartition(partition)
              .buildPositionWriter();
      writer.write(PositionDelete.create().set(file, 0));
      writer.close();
      table.newRowDelta().addDeletes(writer.toDeleteFile()).commit();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
