package io.winnow.connect.table;

import io.winnow.connect.input.Rows;
import io.winnow.connect.jobs.WatermarkJob;
import io.winnow.connect.partition.Folders;
import io.winnow.format.input.Row;
import io.winnow.format.schema.Struct;
import io.winnow.lake.metadata.TablePath;
import io.winnow.lake.origin.Partition;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.table.Table;
import java.util.List;
import java.util.Optional;

/**
 * A task's tables of one kind, with the background jobs that this kind needs. The task's thread
 * calls {@link #place}, {@link #tick}, {@link #assign} and {@link #revoke}, which never block.
 * Methods that block on the store or the catalog say so, and run on other threads.
 */
public interface Destination extends AutoCloseable {
  /** Adds the row to the list, once for each of its tables. */
  void place(Rows.Decoded decoded, Row row, Folders.Placement place, List<PlacedRow> placed);

  /** Starts the column replacements that tables need even without new records. */
  void tick();

  /** Loads what a topic's first record would otherwise have to wait for. Blocks. */
  default void preload(String topic) {}

  default void assign(Partition partition) {}

  void revoke(Partition partition);

  /**
   * Whether all of a task's partitions of a topic commit together. Otherwise each commits alone.
   */
  boolean commitsPartitionsTogether();

  /**
   * Returns the log for a new committer of these partitions, in place of any earlier one. It calls
   * no server.
   */
  OwnedLog logFor(List<Partition> partitions);

  WatermarkJob watermarks();

  /** Returns the columns that a topic's table already has. Blocks. */
  Struct typeOf(String topic);

  /** Records that a topic's folder was found empty. */
  default void foundEmpty(String topic) {}

  /**
   * Returns the table that another sink's file in topics.dir belongs to, if there is one. Blocks.
   */
  Optional<LiveTable> tableContaining(String folderName, ObjectStore.Item file);

  /** Opens the table in a folder for upkeep, unless it is of another kind. Blocks. */
  Optional<Table> open(TablePath place);

  @Override
  void close();
}
