package io.winnow.lake.upkeep.remove;

import io.winnow.lake.commit.Origin;
import io.winnow.lake.iceberg.read.IcebergContents;
import io.winnow.lake.merge.CompactionSettings;
import io.winnow.lake.metadata.TablePath;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.store.StoreException;
import java.util.BitSet;
import java.util.List;

/**
 * Takes rows and files out of a table of either kind. Work is done in passes: list the files, edit
 * them, and finish. An edit fails only where another program has changed its file meanwhile, and
 * the next pass then finds the rows wherever they are.
 */
interface Edits {
  /** Begins a pass. */
  List<ObjectStore.Item> files();

  /**
   * Replaces a file by one without these rows.
   *
   * @param origins those of the new file
   * @param done is run once that has happened
   */
  void rewrite(ObjectStore.Item file, BitSet dropped, List<Origin> origins, Runnable done);

  /** Removes a file, and its siblings. */
  void remove(ObjectStore.Item file, Runnable done);

  /** The files of keys or headers that line up with a data file. */
  List<ObjectStore.Item> siblingsOf(ObjectStore.Item file);

  /** Ends the pass, and returns whether every edit has happened. */
  boolean finish();

  static Edits of(TablePath table, CompactionSettings settings) {
    return table.contents() instanceof IcebergContents iceberg
        ? new IcebergEdits(table, iceberg, settings)
        : new FolderEdits(table, settings);
  }

  /** Runs some work on a file, and returns false if the file has gone since the listing. */
  static boolean unlessGone(Runnable work) {
    try {
      work.run();
      return true;
    } catch (StoreException e) {
      if (e.reason() != StoreException.Reason.NOT_FOUND
          && e.reason() != StoreException.Reason.UPLOAD_GONE) throw e;
      return false;
    }
  }
}
