package io.winnow.lake.table;

import static java.util.Objects.requireNonNull;

import io.winnow.format.file.ParquetFile;
import io.winnow.format.query.Filter;
import io.winnow.format.read.RecordReader;
import io.winnow.format.read.Selection;
import io.winnow.lake.change.TableSnapshot;
import io.winnow.lake.metadata.TablePath;
import io.winnow.lake.origin.RowOrigins;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.store.StoreException;
import java.util.ArrayDeque;
import java.util.BitSet;
import java.util.Deque;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.avro.generic.GenericRecord;
import org.jspecify.annotations.Nullable;

/**
 * Reads a table's records file by file. If compaction deletes a file during the scan, the scan
 * continues in the merged file.
 */
public final class TableScan implements Iterator<GenericRecord> {

  private final Table table;
  private TableSnapshot snapshot;
  private final Selection selection;
  private final Filter filter;
  private final Deque<ObjectStore.Item> files;
  private final Set<String> firstKeys;
  private RowsRead rowsRead = new RowsRead();
  private String folder = "";
  private String key = "";

  // The current file's origins, if compaction may delete it, and how many rows of each were read in
  // other files.
  private @Nullable RowOrigins origins;
  private long[] readBefore = new long[0];

  private @Nullable RecordReader reader;

  public TableScan(Table table, Selection selection, Filter filter) {
    this.table = table;
    this.selection = selection;
    this.filter = filter;
    snapshot = table.snapshot();
    files = new ArrayDeque<>(snapshot.files());
    firstKeys = files.stream().map(ObjectStore.Item::key).collect(Collectors.toSet());
  }

  @Override
  public boolean hasNext() {
    while (true) {
      try {
        if (reader != null && reader.hasNext()) return true;
        recordRowsRead(Long.MAX_VALUE);
        if (files.isEmpty()) return false;
        open(files.remove());
      } catch (StoreException e) {
        // In an Iceberg table a missing file means that the snapshot has expired. A newer snapshot
        // may order the rows differently, so the scan cannot continue.

        if (e.reason() != StoreException.Reason.NOT_FOUND || !snapshot.dropsReplacedFiles())
          throw e;
        recordRowsRead(reader == null ? 0 : reader.lastRow() + 1L);
        snapshot = table.snapshot();
        List<ObjectStore.Item> now = snapshot.files();
        if (now.stream().anyMatch(item -> item.key().equals(key))) throw e;
        files.clear();
        now.stream()
            .filter(item -> TablePath.folderOf(item.key()).compareTo(folder) >= 0)
            .forEach(files::add);
      }
    }
  }

  private void recordRowsRead(long rows) {
    if (origins != null) rowsRead.add(origins, readBefore, rows);
    origins = null;
    reader = null;
  }

  private void open(ObjectStore.Item item) {
    key = item.key();
    if (!TablePath.folderOf(key).equals(folder)) {
      folder = TablePath.folderOf(key);
      rowsRead = new RowsRead();
    }
    ParquetFile file = snapshot.read(item);
    BitSet seen = snapshot.deletes().deletedRows(item);
    if (snapshot.dropsReplacedFiles()) {
      RowOrigins own = RowOrigins.of(file);
      readBefore = rowsRead.countsIn(own, !firstKeys.contains(key), table.store().url(key));
      seen.or(own.firstRows(readBefore));
      origins = own;
    }
    reader = new RecordReader(file, selection, filter, seen);
  }

  @Override
  public GenericRecord next() {
    if (!hasNext()) throw new NoSuchElementException();
    return requireNonNull(reader).next();
  }
}
