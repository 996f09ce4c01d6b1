package io.winnow.connect.table;

import io.winnow.lake.commit.LoggedFile;
import io.winnow.lake.origin.Origin;
import io.winnow.lake.origin.Partition;
import io.winnow.lake.origin.Range;
import java.util.Map;

/**
 * What one batch does to the keys of one table. The task's thread fills it, and a store thread
 * commits it once the batch is sealed.
 */
public interface KeyChanges {
  /**
   * Adds a change. If it has a row, the file's index in the batch and the position say where that
   * row was written.
   */
  void add(PlacedRow row, int file, long position);

  long retainedBytes();

  Map<Partition, Range> offsets();

  /**
   * Throws if the table cannot apply these changes. It is called before the batch's files are
   * finished, and blocks.
   */
  void check();

  /**
   * Uploads the changes, after the batch's files, given the number of the task's last log entry.
   */
  LoggedFile finish(Map<Partition, Origin.Commit> commits, long lastEntry);
}
