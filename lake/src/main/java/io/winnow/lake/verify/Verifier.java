package io.winnow.lake.verify;

import io.winnow.lake.commit.CommitLog;
import io.winnow.lake.commit.LogEntry;
import io.winnow.lake.commit.Origin;
import io.winnow.lake.commit.Partition;
import io.winnow.lake.store.PendingFile;
import io.winnow.lake.table.Table;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Checks that a table holds every commit once, from its footers and its commit logs. */
public final class Verifier {
  /** Notes are facts that need no action; problems are lost, doubled or damaged data. */
  public record Report(long files, long rows, List<String> notes, List<String> problems) {}

  private final Table table;
  private final @Nullable Long expiredBefore;
  private final List<String> notes = new ArrayList<>();
  private final List<String> problems = new ArrayList<>();

  /** Commits from before the given time may have expired. With none, only the oldest may. */
  public Verifier(Table table, @Nullable Long expiredBefore) {
    this.table = table;
    this.expiredBefore = expiredBefore;
  }

  public Report run() {
    Inventory inventory = new Inventory(table);
    inventory.unreadable.forEach(reason -> problems.add("damaged: " + reason));
    if (inventory.otherFiles > 0)
      notes.add(
          inventory.otherFiles
              + " files were not committed by a Winnow connector, and have no offsets to check");
    Set<Partition> partitions = new TreeSet<>(inventory.pieces.keySet());
    partitions.addAll(inventory.logs.keySet());
    for (Partition partition : partitions) {
      LogEntry log = inventory.logs.get(partition);
      Map<String, List<Inventory.Piece>> generations =
          inventory.pieces.getOrDefault(partition, List.of()).stream()
              .collect(
                  Collectors.groupingBy(
                      piece -> piece.commit().generation(), TreeMap::new, Collectors.toList()));
      if (generations.size() > 1)
        notes.add(
            partition
                + ": offsets were reset "
                + (generations.size() - 1)
                + " times; a record read again after a reset is in the table again");
      if (log == null)
        notes.add(
            partition
                + ": no commit log is beside the table, so files missing from its end would not show. If a connector writes here, run: winnow repair");
      else {
        generations.putIfAbsent(log.progress().generation(), List.of());
        notes.add(
            partition
                + ": next offset "
                + (log.progress().next() < 0 ? "is the consumer group's" : log.progress().next()));
      }
      generations.forEach(
          (generation, pieces) ->
              check(
                  partition,
                  pieces,
                  log != null && log.progress().generation().equals(generation) ? log : null));
    }
    return new Report(inventory.files, inventory.rows, notes, problems);
  }

  private void check(Partition partition, List<Inventory.Piece> pieces, @Nullable LogEntry log) {
    long until = log == null ? Long.MAX_VALUE : settledUntil(partition, log);
    NavigableMap<Long, List<Inventory.Piece>> commits =
        pieces.stream()
            .collect(
                Collectors.groupingBy(
                    piece -> piece.commit().next(), TreeMap::new, Collectors.toList()));
    long reached = -1;
    for (List<Inventory.Piece> files : commits.headMap(until, true).values()) {
      Origin.Commit commit = files.get(0).commit();
      String offsets = "offsets " + commit.start() + " to " + (commit.next() - 1);
      if (commit.previous() > reached)
        missing(
            partition,
            reached < 0
                ? "the files before offset " + commit.previous()
                : "the files for offsets " + reached + " to " + (commit.previous() - 1),
            reached < 0,
            commit.previousTime());
      else if (commit.previous() < reached)
        problems.add(
            partition
                + ": overlap: "
                + offsets
                + " in "
                + table.store().url(files.get(0).key())
                + " do not follow offset "
                + (reached - 1));
      Map<Integer, List<String>> byIndex =
          files.stream()
              .collect(
                  Collectors.groupingBy(
                      piece -> piece.commit().index(),
                      Collectors.mapping(
                          piece -> table.store().url(piece.key()), Collectors.toList())));
      byIndex.values().stream()
          .filter(keys -> keys.size() > 1)
          .forEach(
              keys ->
                  problems.add(
                      partition
                          + ": overlap: the same records of "
                          + offsets
                          + " are in "
                          + String.join(" and ", keys)));
      if (byIndex.size() < commit.files())
        missing(
            partition,
            (commit.files() - byIndex.size())
                + " of the "
                + commit.files()
                + " files for "
                + offsets,
            false,
            commit.time());
      reached = commit.next();
    }
    if (log == null) return;
    if (until > reached)
      missing(
          partition,
          "the files "
              + (reached < 0
                  ? "before offset " + until
                  : "for offsets " + reached + " to " + (until - 1)),
          false,
          log.progress().filedAt());
    LogEntry now =
        commits.tailMap(log.progress().filed(), false).isEmpty()
            ? null
            : new CommitLog(table.store(), table.topicsDir(), partition).read().orElse(null);
    if (now != null && now.progress().generation().equals(log.progress().generation())) {
      commits
          .tailMap(now.progress().filed(), false)
          .values()
          .forEach(
              files ->
                  problems.add(
                      partition
                          + ": not committed: "
                          + table.store().url(files.get(0).key())
                          + " is beyond the commit log"));
    }
  }

  /** The newest commit may still be on its way to being visible, so it is checked file by file. */
  private long settledUntil(Partition partition, LogEntry log) {
    if (log.before() == null) return log.progress().filed();

    for (PendingFile file : log.files()) {
      boolean open = file.isOpenIn(table.store());
      if (file.existsIn(table.store())) continue;
      if (open)
        notes.add(
            partition
                + ": "
                + table.store().url(file.key())
                + " is committed, and its task will make it visible");
      else if (new CommitLog(table.store(), table.topicsDir(), partition)
          .read()
          .filter(log::equals)
          .isPresent())
        problems.add(
            partition
                + ": lost: "
                + table.store().url(file.key())
                + " of the newest commit. Run: winnow repair");
    }
    return log.before().filed();
  }

  /** Reports files whose last was committed at a time. */
  private void missing(Partition partition, String what, boolean oldest, long time) {
    boolean expired = expiredBefore == null ? oldest : time < expiredBefore;
    (expired ? notes : problems).add(partition + (expired ? ": expired: " : ": lost: ") + what);
  }
}
