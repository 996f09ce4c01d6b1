package io.winnow.lake.upkeep.verify;

import static java.util.Objects.requireNonNull;

import io.winnow.format.FormatException;
import io.winnow.format.file.ParquetFile;
import io.winnow.lake.change.TableSnapshot;
import io.winnow.lake.commit.CommitLog;
import io.winnow.lake.commit.CommittedFile;
import io.winnow.lake.commit.FileName;
import io.winnow.lake.commit.Origin;
import io.winnow.lake.commit.Partition;
import io.winnow.lake.commit.PublishProgress;
import io.winnow.lake.commit.Receipt;
import io.winnow.lake.metadata.RemovalLog;
import io.winnow.lake.metadata.TableException;
import io.winnow.lake.metadata.TablePath;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.store.StoreException;
import io.winnow.lake.table.Table;
import io.winnow.lake.table.TableWriters;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The commits that a table's files say they came from, by partition. */
public final class Inventory {
  /**
   * One file's share of a commit, and the key where it is now. One that has expired has its name.
   */
  public record Piece(String key, Origin origin, boolean expired) {
    public Origin.Commit commit() {
      return requireNonNull(origin.commit());
    }

    /** As they were committed. */
    long rows() {
      return origin.rows() + origin.deleted();
    }
  }

  public final Map<Partition, List<Piece>> pieces = new TreeMap<>();

  /** The table, and the others that have files of its logs. */
  public final List<Table> tables = new ArrayList<>();

  /** Files that were committed before this time may have been removed by retention. */
  public long expiredBefore;

  /** Each has been read. */
  public final Map<Partition, CommitLog> logs = new TreeMap<>();

  public final List<String> unreadable = new ArrayList<>();

  /** The keys of files that cannot be read until they are restored. */
  public final List<String> archived = new ArrayList<>();

  long files;
  long rows;
  long otherFiles;

  /** Of an Iceberg table: its files that are committed and wait to be published. */
  long unpublishedFiles;

  /** Whether another program may have rewritten or removed files of an Iceberg table. */
  public boolean changedByOthers;

  private final Map<String, String> tableOf = new HashMap<>();

  public Inventory(Table table) {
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
    TablePath path = table.path();
    pieces.clear();
    tables.clear();
    expiredBefore = Long.MIN_VALUE;
    logs.clear();
    unreadable.clear();
    archived.clear();
    files = 0;
    rows = 0;
    otherFiles = 0;
    // Logs come first: a commit made during the listing is then beyond what is checked.
    logs.putAll(new TableWriters(table).logs());
    List<Piece> waiting = unpublished(path);
    TableSnapshot snapshot = table.snapshot();
    read(snapshot, key -> true, true);
    tables.add(table);
    changedByOthers = snapshot.changedByOthersSince(0);
    List<Piece> own =
        waiting.stream().filter(piece -> path.name().equals(tableOf.get(piece.key))).toList();
    unpublishedFiles = addMissing(own);
    logs.keySet()
        .removeIf(
            partition -> !pieces.containsKey(partition) && !partition.topic().equals(path.name()));
    Set<Partition> routed =
        logs.keySet().stream()
            .filter(p -> requireNonNull(logs.get(p)).progress().routed())
            .collect(Collectors.toSet());
    if (routed.isEmpty()) return;
    // One log can cover several tables, and a commit is only whole with its files in all of them.
    Set<Partition> ownPartitions = new HashSet<>(pieces.keySet());
    ownPartitions.addAll(logs.keySet());
    Set<String> homes = new HashSet<>(Set.of(path.folder()));
    for (TablePath place :
        routed.stream()
            .map(partition -> requireNonNull(logs.get(partition)).topicsDir())
            .distinct()
            .flatMap(topicsDir -> TablePath.allIn(table.store(), topicsDir).stream())
            .toList()) {
      Table other = homes.contains(place.folder()) ? null : neighbour(table, place);
      if (other == null
          || !homes.add(other.path().folder())
          || routed.stream()
              .noneMatch(
                  partition -> other.mayHold(requireNonNull(logs.get(partition)).progress())))
        continue;
      TableSnapshot its = other.snapshot();
      long before = count(routed);
      // A merged file may hold records of any partitions.
      read(
          its,
          key ->
              FileName.of(key)
                  .filter(name -> name.compacted() || routed.contains(name.partition()))
                  .isPresent(),
          false);
      if (count(routed) > before) tables.add(other);
      changedByOthers |= its.changedByOthersSince(0);
    }
    pieces.keySet().retainAll(ownPartitions);
    addMissing(waiting.stream().filter(piece -> routed.contains(piece.commit().source())).toList());
  }

  /**
   * What the logs hold beyond the commits that are known to be published. This is read before the
   * snapshot, so an entry that is pruned meanwhile is in that.
   */
  private List<Piece> unpublished(TablePath table) {
    List<Piece> found = new ArrayList<>();
    Map<String, Receipt> receipts = new HashMap<>();
    logs.forEach(
        (partition, newest) -> {
          PublishProgress publishing = newest.progress().publishing();
          if (publishing == null) return;
          newest.walkCommits(
              receipts
                  .computeIfAbsent(
                      newest.topicsDir() + partition.topic(),
                      same -> Receipt.load(table.store(), newest.topicsDir(), partition.topic()))
                  .through(publishing),
              newest.progress(),
              (number, entry) -> {
                for (int i = 0; i < entry.files().size(); i++) {
                  CommittedFile file = entry.files().get(i);
                  tableOf.put(file.data().key(), file.table());
                  found.add(
                      new Piece(
                          file.data().key(),
                          new Origin(
                              file.data().key(),
                              requireNonNull(file.content()).rows(),
                              entry.commitOf(partition, i)),
                          false));
                }
              });
        });
    return found;
  }

  /** Adds the pieces that no file has shown, and returns their number. */
  private long addMissing(List<Piece> waiting) {
    Set<Origin.Commit> seen =
        pieces.values().stream()
            .flatMap(List::stream)
            .map(Piece::commit)
            .collect(Collectors.toSet());
    List<Piece> missing = waiting.stream().filter(piece -> !seen.contains(piece.commit())).toList();
    missing.forEach(
        piece ->
            pieces.computeIfAbsent(piece.commit().source(), p -> new ArrayList<>()).add(piece));
    return missing.size();
  }

  private long count(Set<Partition> partitions) {
    return partitions.stream()
        .mapToLong(partition -> pieces.getOrDefault(partition, List.of()).size())
        .sum();
  }

  /** Null for what is left of a dropped table, or one of another catalog. */
  private static @Nullable Table neighbour(Table table, TablePath place) {
    try {
      return table.neighbour(place);
    } catch (TableException e) {
      return null;
    }
  }

  private void read(TableSnapshot snapshot, Predicate<String> wanted, boolean counts) {
    TablePath table = snapshot.path();
    for (ObjectStore.Item item : snapshot.files()) {
      if (!wanted.test(item.key())) continue;
      try {
        ParquetFile file = table.read(item);
        List<Origin> commits =
            Origin.checked(file).stream().filter(origin -> origin.commit() != null).toList();
        for (Origin origin : commits) {
          Origin.Commit commit = requireNonNull(origin.commit());
          pieces
              .computeIfAbsent(commit.source(), p -> new ArrayList<>())
              .add(new Piece(item.key(), origin, false));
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
    // This is written before files go, so it is read after them.
    RemovalLog.Expired expired = new RemovalLog(table).load();
    expiredBefore = Math.max(expiredBefore, expired.before());
    addMissing(
        expired.later().stream().map(origin -> new Piece(origin.name(), origin, true)).toList());
  }
}
