package io.winnow.connect.sink;

import static java.util.Objects.requireNonNull;

import io.winnow.format.page.Node;
import io.winnow.format.schema.Struct;
import io.winnow.lake.commit.CommittedFile;
import io.winnow.lake.iceberg.write.IcebergTarget;
import io.winnow.lake.iceberg.write.TableShape;
import io.winnow.lake.store.PendingFile;
import org.apache.parquet.format.FileMetaData;
import org.jspecify.annotations.Nullable;

/** What an open file has of its Iceberg table. It goes from thread to thread with its file. */
final class IcebergFile {
  private final IcebergTarget table;
  private final TableShape.Slot slot;
  private final Struct firstType;
  private IcebergTarget.@Nullable Identified identified;

  IcebergFile(IcebergTarget table, PlacedRow first) {
    this.table = table;
    slot = requireNonNull(first.slot());
    firstType = typeOf(first);
  }

  private static Struct typeOf(PlacedRow row) {
    return row.row().parts().get(0).type();
  }

  /** The key beneath which the table's files lie. */
  String dataFolder() {
    return requireNonNull(table.shape()).dataFolder();
  }

  @SuppressWarnings("ReferenceEquality") // All inputs of one schema have the same type object.
  boolean takes(PlacedRow row) {
    return !table.separatesSchemas() || typeOf(row) == firstType;
  }

  Node identify(Struct type, Node columns) {
    identified = table.identify(type, columns);
    return identified.columns();
  }

  CommittedFile.ForIceberg describe(PendingFile file, FileMetaData footer) {
    return requireNonNull(identified).describe(file, footer, slot);
  }
}
