package io.winnow.lake.table;

import io.winnow.format.file.ParquetFile;
import io.winnow.format.schema.Struct;
import io.winnow.lake.metadata.TablePath;
import io.winnow.lake.store.ObjectStore;
import java.util.BitSet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a table holds, where that is said by its Iceberg metadata and not by a listing of its
 * folder.
 */
public interface Contents extends AutoCloseable {
  /**
   * The data files of the snapshot that is current now. The other methods then speak of that one.
   */
  List<ObjectStore.Item> files();

  /** The schema under its present names. */
  Struct type();

  /** The file as the table's present schema sees it. */
  ParquetFile project(ParquetFile file);

  /** The positions of the file's rows that an engine has deleted. */
  BitSet deletedRows(ObjectStore.Item file);

  /**
   * Whether another program has committed to the table, and so may have rewritten or removed files.
   */
  boolean changedByOthers();

  /** The table in another folder of the same store and catalog; null if there is none. */
  @Nullable TablePath neighbour(String folder);

  @Override
  void close();
}
