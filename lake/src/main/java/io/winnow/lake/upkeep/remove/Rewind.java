package io.winnow.lake.upkeep.remove;

import static java.util.Objects.requireNonNull;

import io.winnow.format.FormatException;
import io.winnow.lake.change.RemovalReport;
import io.winnow.lake.change.TableSnapshot;
import io.winnow.lake.commit.CommitException;
import io.winnow.lake.commit.CommitLog;
import io.winnow.lake.commit.FencedException;
import io.winnow.lake.commit.Origin;
import io.winnow.lake.commit.Partition;
import io.winnow.lake.commit.Progress;
import io.winnow.lake.commit.RewindState;
import io.winnow.lake.merge.CompactionSettings;
import io.winnow.lake.merge.FileEdits;
import io.winnow.lake.metadata.RemovalLog;
import io.winnow.lake.metadata.TablePath;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.table.Table;
import io.winnow.lake.upkeep.verify.Inventory;
import io.winnow.lake.upkeep.watermark.WatermarkLog;
import java.time.Instant;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * Takes back a table's commits since a time, so that their records land again, once.
 *
 * <ol>
 *   <li>Each log says that it is being rewound, which keeps tasks from writing to it.
 *   <li>Each log goes back, and records which commits go. From here the work only goes forward.
 *   <li>Their rows are taken out of every table that the logs feed.
 *   <li>The logs are let go.
 * </ol>
 */
public final class Rewind {
  private static final int MAX_PASSES = 20;

  private final Table table;
  private final long since;
  private final boolean landsDeleted;
  private final CompactionSettings settings;
  private final RemovalReport removal;
  private final Map<Partition, CommitLog> logs = new TreeMap<>();

  /** Unless it may land deleted rows again, it refuses to take back a commit that has lost any. */
  public Rewind(
      Table table,
      long since,
      boolean landsDeleted,
      CompactionSettings settings,
      RemovalReport removal) {
    this.table = table;
    this.since = since;
    this.landsDeleted = landsDeleted;
    this.settings = settings;
    this.removal = removal;
  }

  /** Returns the offset at which each partition that has moved goes on. */
  public Map<Partition, Long> run() {
    Inventory seen = new Inventory(table);
    if (seen.logs.isEmpty())
      throw new FormatException(
          table.url() + " has no commit log beside it, and so cannot be rewound");
    for (Partition partition : seen.logs.keySet()) {
      CommitLog log = requireNonNull(seen.logs.get(partition)).again();
      log.read();
      logs.put(partition, log);
      RewindState begun = log.progress().rewinding();
      if (isPlaced(log) && requireNonNull(begun).since() != since)
        throw new CommitException(partition, begun.describe());
    }
    // One that was cut short has held every log, and those that it has let go are through.
    if (logs.values().stream().anyMatch(Rewind::isPlaced))
      logs.values().removeIf(log -> log.progress().rewinding() == null);
    seen.logs.keySet().retainAll(logs.keySet());
    if (removal.isDryRun()) return pretend(seen);
    seen.tables.forEach(Table::prepareForChanges);
    logs.values().forEach(this::hold);
    table.publish(logs.values());
    Inventory held = new Inventory(table);
    Map<Partition, Progress> points;
    try {
      points = points(held);
    } catch (CommitException | FormatException refusal) {
      // Those that an earlier run has taken back can only go forward.
      logs.values().stream().filter(log -> !isPlaced(log)).forEach(Rewind::letGo);
      logs.values().removeIf(log -> !isPlaced(log));
      finish(held);
      throw refusal;
    }
    logs.forEach(
        (partition, log) -> {
          if (!isPlaced(log)) log.rewind(requireNonNull(points.get(partition)));
        });
    finish(held);
    return moved(partition -> requireNonNull(logs.get(partition)).progress(), seen);
  }

  private void finish(Inventory held) {
    if (logs.isEmpty()) return;
    reopenWatermarks();
    held.tables.forEach(this::takeBack);
    logs.values().forEach(Rewind::letGo);
  }

  private static void letGo(CommitLog log) {
    log.rewind(log.progress().withRewinding(null));
  }

  private static boolean isPlaced(CommitLog log) {
    RewindState rewinding = log.progress().rewinding();
    return rewinding != null && rewinding.cuts() != null;
  }

  private Map<Partition, Long> moved(Function<Partition, Progress> after, Inventory seen) {
    Map<Partition, Long> offsets = new TreeMap<>();
    seen.logs.forEach(
        (partition, before) -> {
          Progress progress = after.apply(partition);
          if (before.progress().rewinding() != null
              || !progress.suffix().equals(before.progress().suffix()))
            offsets.put(partition, progress.next());
        });
    return offsets;
  }

  private Map<Partition, Long> pretend(Inventory seen) {
    Map<Partition, Progress> points = points(seen);
    Map<String, Long> rows = new TreeMap<>();
    points.forEach(
        (partition, progress) ->
            seen.pieces.getOrDefault(partition, List.of()).stream()
                .filter(
                    piece ->
                        !piece.expired()
                            && requireNonNull(progress.rewinding()).takesBack(piece.commit()))
                .forEach(piece -> rows.merge(piece.key(), piece.origin().rows(), Long::sum)));
    rows.forEach((key, count) -> removal.took(count, table.store().url(key)));
    return moved(partition -> requireNonNull(points.get(partition)), seen);
  }

  private void hold(CommitLog log) {
    while (log.progress().rewinding() == null) {
      try {
        log.rewind(log.progress().withRewinding(new RewindState(since, null)));
      } catch (FencedException e) {
        // The owner has committed meanwhile.
        log.read();
      }
    }
  }

  /** Throws if a record could be lost or doubled, or a deleted one come back. */
  private Map<Partition, Progress> points(Inventory inventory) {
    Stream.concat(inventory.unreadable.stream(), inventory.archived.stream())
        .findFirst()
        .ifPresent(
            file -> {
              throw new FormatException(
                  "a file that is damaged or archived may hold records to take back: " + file);
            });
    if (since < inventory.expiredBefore)
      throw new FormatException(
          "commits before "
              + Instant.ofEpochMilli(inventory.expiredBefore)
              + " have expired, and would land again");
    Map<Partition, Progress> points = new TreeMap<>();
    logs.forEach(
        (partition, log) ->
            points.put(
                partition,
                isPlaced(log)
                    ? log.progress()
                    : checked(
                        partition,
                        new RewindPoint(
                            log.progress(),
                            inventory.pieces.getOrDefault(partition, List.of()),
                            since),
                        inventory)));
    return points;
  }

  private Progress checked(Partition partition, RewindPoint point, Inventory inventory) {
    point
        .lostToKafka()
        .ifPresent(
            offset -> {
              throw new CommitException(
                  partition,
                  "Kafka no longer has offset "
                      + offset
                      + ", so its records could not land again. Choose a later time");
            });
    if (inventory.changedByOthers && !point.isWhole())
      throw new CommitException(
          partition,
          "another program has rewritten files of its commits since then, so their rows cannot be told from others");
    for (Inventory.Piece piece : landsDeleted ? List.<Inventory.Piece>of() : point.takenBack())
      if (piece.origin().deleted() > 0 || piece.expired() || hasEnginesDeletes(piece, inventory))
        throw new CommitException(
            partition,
            "rows have been deleted or have expired from its commit of "
                + Instant.ofEpochMilli(piece.commit().time())
                + ", and would land again. Choose a later time; or add --land-deleted, and delete them again afterwards");
    return point.progress();
  }

  private static boolean hasEnginesDeletes(Inventory.Piece piece, Inventory inventory) {
    return inventory.tables.stream().anyMatch(one -> one.snapshot().hasDeletes(piece.key()));
  }

  private List<WatermarkLog> watermarks() {
    return logs.entrySet().stream()
        .flatMap(
            log ->
                WatermarkLog.scopesOf(log.getKey().topic(), log.getValue().progress().connector())
                    .stream())
        .distinct()
        .map(scope -> new WatermarkLog(table.store(), table.path().topicsDir(), scope))
        .toList();
  }

  /** The records that come again are then not late, and their folders are merged and marked. */
  private void reopenWatermarks() {
    if (logs.values().stream().anyMatch(log -> log.progress().watermark() == null))
      watermarks().forEach(log -> log.reopen(Set.of()));
  }

  private boolean takesBack(Origin origin) {
    Origin.Commit commit = origin.commit();
    return commit != null
        && logs.containsKey(commit.source())
        && requireNonNull(requireNonNull(logs.get(commit.source())).progress().rewinding())
            .takesBack(commit);
  }

  private void takeBack(Table one) {

    Set<String> done = new HashSet<>();
    Set<String> reopened = new HashSet<>();
    for (int pass = 1; ; pass++) {
      one.prepareForChanges();
      TableSnapshot snapshot = one.snapshot();
      FileEdits edits = new FileEdits(snapshot, settings);
      List<ObjectStore.Item> files = snapshot.files();
      // If another rewind has finished this one, the listing may have files that have landed since.
      logs.values().forEach(CommitLog::checkNotFenced);
      boolean sawAll = true;
      for (ObjectStore.Item item : files) {
        if (done.contains(item.key())) continue;
        removal.looksAtAFile(files.size());
        sawAll &=
            FileEdits.unlessGone(
                () -> {
                  List<Origin> origins = Origin.checked(one.path().read(item));
                  if (origins.stream().noneMatch(this::takesBack)) {
                    done.add(item.key());
                    return;
                  }
                  if (reopened.add(TablePath.folderOf(item.key())))
                    unmark(TablePath.folderOf(item.key()));
                  takeBack(snapshot, edits, item, origins);
                });
      }
      if (edits.finish() && sawAll) break;
      if (pass == MAX_PASSES)
        throw new FormatException(
            one.url()
                + " is being compacted all the while. Stop the connector, and run this again");
    }
    // The inputs of another program's merge may hold rows that its output lacks.
    one.prepareForChanges();
    forgetExpired(one);
  }

  private void unmark(String folder) {
    if (table.store().head(folder + TablePath.MARKER) == null) return;
    watermarks()
        .forEach(log -> log.reopen(Set.of(folder.substring(table.path().topicsDir().length()))));
    table.store().delete(folder + TablePath.MARKER);
  }

  private void takeBack(
      TableSnapshot one, FileEdits edits, ObjectStore.Item item, List<Origin> origins) {
    RewoundCopies copies = new RewoundCopies(one.path());
    copies.keep(item);
    one.siblingsOf(item).forEach(copies::keep);
    BitSet dropped = one.deletedRows(item);
    List<Origin> kept = new ArrayList<>();
    int start = 0;
    for (Origin origin : origins) {
      int end = start + Math.toIntExact(origin.rows());
      if (takesBack(origin)) dropped.set(start, end);
      else kept.add(origin.without(dropped.get(start, end).cardinality()));
      start = end;
    }
    Runnable done =
        () ->
            removal.took(
                origins.stream().filter(this::takesBack).mapToLong(Origin::rows).sum(),
                table.store().url(item.key()));
    if (kept.isEmpty()) edits.remove(item, done);
    else edits.dropRows(item, dropped, kept, done);
  }

  /** This is written even if it says nothing new, so that a stalled expiry cannot add to it. */
  private void forgetExpired(Table one) {
    RemovalLog log = new RemovalLog(one.path());
    while (true) {
      RemovalLog.Expired expired = log.load();
      logs.values().forEach(CommitLog::checkNotFenced);
      if (log.save(
          new RemovalLog.Expired(
              expired.before(),
              expired.later().stream().filter(origin -> !takesBack(origin)).toList()))) return;
    }
  }
}
