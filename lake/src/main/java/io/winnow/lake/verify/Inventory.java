package io.winnow.lake.verify;

import static java.util.Objects.requireNonNull;

import io.winnow.format.FormatException;
import io.winnow.format.file.ParquetFile;
import io.winnow.lake.commit.CommitLog;
import io.winnow.lake.commit.FileName;
import io.winnow.lake.commit.LogEntry;
import io.winnow.lake.commit.Origin;
import io.winnow.lake.commit.Partition;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.store.StoreException;
import io.winnow.lake.table.Table;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.apache.commons.lang3.StringUtils;

/** The commits that a table's files say they came from, by partition. */
final class Inventory {
  /** One file's share of a commit, and the key where it is now. */
  record Piece(String key, long rows, Origin.Commit commit) {}

  final Map<Partition, List<Piece>> pieces = new TreeMap<>();
  final Map<Partition, LogEntry> logs = new TreeMap<>();
  final List<String> unreadable = new ArrayList<>();

  /** The keys of files that cannot be read until they are restored. */
  final List<String> archived = new ArrayList<>();

  long files;
  long rows;
  long otherFiles;

  Inventory(Table table) {
    for (int attempt = 0; ; attempt++) {
      try {
        take(table);
        return;
      } catch (StoreException e) {
        // Compaction has replaced a file since the listing.
        if (e.reason() != StoreException.Reason.NOT_FOUND || attempt == 20) throw e;
      }
    }
  }

  private void take(Table table) {
    pieces.clear();
    logs.clear();
    unreadable.clear();
    archived.clear();
    files = 0;
    rows = 0;
    otherFiles = 0;
    // Logs come first: a commit made during the listing is then beyond what is checked.
    for (Partition partition : CommitLog.partitions(table.store(), table.topicsDir()))
      new CommitLog(table.store(), table.topicsDir(), partition)
          .read()
          .ifPresent(entry -> logs.put(partition, entry));
    read(table, key -> true, true);
    logs.keySet()
        .removeIf(
            partition -> !pieces.containsKey(partition) && !partition.topic().equals(table.name()));
    Set<Partition> routed =
        logs.keySet().stream()
            .filter(p -> requireNonNull(logs.get(p)).progress().routed())
            .collect(Collectors.toSet());
    if (routed.isEmpty()) return;
    // One log can cover several tables, and a commit is only whole with its files in all of them.
    Set<String> others = new TreeSet<>();
    table
        .store()
        .list(
            table.topicsDir(),
            item ->
                others.add(
                    table.topicsDir()
                        + StringUtils.substringBefore(
                            item.key().substring(table.topicsDir().length()), "/")
                        + "/"));
    others.stream()
        .filter(folder -> !folder.equals(table.folder()))
        .forEach(
            folder ->
                read(
                    new Table(table.store(), folder),
                    key ->
                        FileName.of(key)
                            .filter(name -> routed.contains(name.partition()))
                            .isPresent(),
                    false));
  }

  private void read(Table table, Predicate<String> wanted, boolean counts) {
    for (ObjectStore.Item item : table.files()) {
      if (!wanted.test(item.key())) continue;
      try {
        ParquetFile file = table.read(item);
        List<Origin> commits =
            Origin.checked(file).stream().filter(origin -> origin.commit() != null).toList();
        for (Origin origin : commits) {
          Origin.Commit commit = requireNonNull(origin.commit());
          pieces
              .computeIfAbsent(commit.source(), p -> new ArrayList<>())
              .add(new Piece(item.key(), origin.rows(), commit));
        }
        if (counts) {
          files++;
          rows += file.footer().num_rows;
          otherFiles += commits.isEmpty() ? 1 : 0;
        }
      } catch (FormatException e) {
        unreadable.add(String.valueOf(e.getMessage()));
      } catch (StoreException e) {
        if (e.reason() != StoreException.Reason.ARCHIVED) throw e;
        archived.add(item.key());
      }
    }
  }
}
