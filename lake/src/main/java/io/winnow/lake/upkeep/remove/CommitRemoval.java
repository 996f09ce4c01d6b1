package io.winnow.lake.upkeep.remove;

import static java.util.Objects.requireNonNull;

import io.winnow.format.FormatException;
import io.winnow.format.file.ParquetFile;
import io.winnow.lake.change.RemovalReport;
import io.winnow.lake.change.TableSnapshot;
import io.winnow.lake.commit.CommitException;
import io.winnow.lake.commit.CommitLog;
import io.winnow.lake.commit.CommitLogs;
import io.winnow.lake.commit.PartitionProgress;
import io.winnow.lake.commit.RewindState;
import io.winnow.lake.merge.CompactionSettings;
import io.winnow.lake.merge.FileEdits;
import io.winnow.lake.metadata.RemovalLog;
import io.winnow.lake.metadata.TablePath;
import io.winnow.lake.origin.FileName;
import io.winnow.lake.origin.Origin;
import io.winnow.lake.origin.Partition;
import io.winnow.lake.origin.RowOrigins;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.table.Table;
import io.winnow.lake.upkeep.verify.Inventory;
import io.winnow.lake.upkeep.watermark.WatermarkLog;
import java.time.Instant;
import java.util.BitSet;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The last two steps of a {@link Rewind}: removing the commits' rows from every table, and
 * releasing the logs.
 */
final class CommitRemoval {
  private static final int MAX_PASSES = 20;

  private final Map<Partition, CommitLog> logs = new TreeMap<>();
  private Inventory inventory;
  private final boolean landsDeleted;
  private final ObjectStore store;
  private final CompactionSettings settings;
  private final RemovalReport removal;

  /** The inventory must have been taken after the logs were marked. */
  CommitRemoval(
      Collection<CommitLog> rewoundLogs,
      Inventory inventory,
      boolean landsDeleted,
      CompactionSettings settings,
      RemovalReport removal) {
    rewoundLogs.forEach(log -> logs.put(log.partition(), log));
    this.inventory = inventory;
    this.landsDeleted = landsDeleted;
    this.settings = settings;
    this.removal = removal;
    store = inventory.tables.get(0).store();
  }

  /** Whether a log has moved back and recorded which commits are removed. */
  static boolean hasRewindPoint(CommitLog log) {
    RewindState rewinding = log.progress().rewinding();
    return rewinding != null && rewinding.lastKeptOffsets() != null;
  }

  static void release(Collection<CommitLog> logs) {
    CommitLogs.rewind(logs, log -> log.progress().withRewinding(null));
  }

  /** Returns the commit of each partition in a file, if a log still lists the file. */
  static List<Origin.Commit> loggedCommitsOf(String key, Map<Partition, CommitLog> logs) {
    return FileName.of(key).map(name -> logs.get(name.partition())).stream()
        .flatMap(log -> log.retainedFiles().stream())
        .filter(file -> file.key().equals(key))
        .flatMap(file -> file.commits().stream())
        .toList();
  }

  void run() {
    if (logs.isEmpty()) return;
    // With the watermark reset, the records that land again do not count as late, so their folders
    // are merged and marked.
    if (logs.values().stream().anyMatch(log -> log.progress().watermark() == null))
      reopenWatermarks(null);
    while (!inventory.tables.stream().allMatch(this::removeFrom)) moveFurtherBack();
    release(logs.values());
  }

  /**
   * A merge that was already running can join commits from both sides of the point to which a log
   * has moved back. Their rows cannot be told apart any more, so the log moves back to the first of
   * them.
   */
  private void moveFurtherBack() {
    inventory = Inventory.of(inventory.tables.get(0));
    Map<CommitLog, PartitionProgress> moved = new LinkedHashMap<>();
    for (CommitLog log : logs.values()) {
      RewindState state = stateOf(log);
      List<Inventory.CommitPart> parts = inventory.parts.getOrDefault(log.partition(), List.of());
      List<Inventory.CommitPart> cut =
          parts.stream().filter(part -> state.cutsThrough(part.origin())).toList();
      if (cut.isEmpty()) continue;
      Origin.Commit run = cut.get(0).commit();
      checkMayLandAgain(log, cut, inventory, landsDeleted);
      Map<String, Long> offsets = new TreeMap<>(requireNonNull(state.lastKeptOffsets()));
      offsets.put(run.generation(), run.from());
      moved.put(
          log,
          log.progress()
              .rewoundTo(run.generation(), run.from(), run.previous(), run.previousTime())
              .withRewinding(
                  new RewindState(state.since(), offsets, state.missing(), state.lost())));
    }
    CommitLogs.rewind(moved.keySet(), log -> requireNonNull(moved.get(log)));
  }

  /**
   * Throws if a run of commits, which a merge has joined with some that are being rewound, must not
   * land again.
   */
  static void checkMayLandAgain(
      CommitLog log, List<Inventory.CommitPart> run, Inventory inventory, boolean landsDeleted) {
    long start = run.get(0).commit().start();
    String cause =
        "a merge has just joined the commits that are being taken back with earlier ones, from offset "
            + start
            + " on. ";
    if (start < Objects.requireNonNullElse(log.progress().earliestKafkaOffset(), 0L))
      throw new CommitException(
          log.partition(),
          cause
              + "Kafka no longer has that offset. Roll the table back to before that merge, or restore its inputs, and run this again");
    if (!landsDeleted
        && run.stream()
            .anyMatch(
                part ->
                    part.origin().deleted() > 0
                        || part.expired()
                        || inventory.hasDeletes(part.key())))
      throw new CommitException(
          log.partition(),
          cause
              + "Rows were deleted from those, and would land again. Finish with: winnow rewind TABLE --to "
              + Instant.ofEpochMilli(stateOf(log).since())
              + " --land-deleted; then delete them again");
  }

  private boolean cutsThrough(Origin origin) {
    Origin.Commit commit = origin.commit();
    CommitLog log = commit == null ? null : logs.get(commit.source());
    return log != null && stateOf(log).cutsThrough(origin);
  }

  private void reopenWatermarks(@Nullable String folder) {
    logs.values().stream()
        .flatMap(
            log ->
                WatermarkLog.scopesOf(log.partition().topic(), log.progress().connector()).stream()
                    .map(scope -> Map.entry(log.topicsDir(), scope)))
        .distinct()
        .forEach(
            scope ->
                new WatermarkLog(store, scope.getKey(), scope.getValue())
                    .reopen(
                        folder == null
                            ? Set.of()
                            : Set.of(folder.substring(scope.getKey().length()))));
  }

  private static RewindState stateOf(CommitLog log) {
    return requireNonNull(log.progress().rewinding());
  }

  private boolean removes(Origin origin) {
    Origin.Commit commit = origin.commit();
    CommitLog log = commit == null ? null : logs.get(commit.source());
    return commit != null && log != null && stateOf(log).removes(commit);
  }

  /** Returns false if a file has rows that can be neither removed nor kept. */
  private boolean removeFrom(Table table) {
    AtomicBoolean isCutThrough = new AtomicBoolean();
    Set<String> landAgain =
        logs.values().stream()
            .flatMap(log -> stateOf(log).missing().stream())
            .collect(Collectors.toSet());
    Set<String> done = new HashSet<>(inventory.missing);
    Set<String> reopened = new HashSet<>();
    for (int pass = 1; ; pass++) {
      table.prepareForChanges();
      TableSnapshot snapshot = table.snapshot();
      FileEdits edits = new FileEdits(snapshot, settings);
      List<ObjectStore.Item> files = snapshot.files();
      // If another program has finished this rewind, the snapshot may have files that landed
      // afterwards.
      CommitLogs.checkNotFenced(logs.values());
      // A file that disappears while we work on it would otherwise keep this loop from ending.
      Set<String> missing = pass == 1 ? Set.of() : snapshot.missingFiles();
      boolean sawAll = true;
      for (ObjectStore.Item item : files) {
        String url = store.url(item.key());
        if (landAgain.contains(item.key())
            || (missing.contains(item.key()) && holdsOnlyRemovedRows(item))) {
          edits.remove(item, () -> removal.report("took the missing " + url + " out of its table"));
        } else if (!done.contains(item.key()) && !missing.contains(item.key())) {
          removal.countFile(files.size());
          sawAll &=
              FileEdits.runUnlessDeleted(
                  () -> {
                    ParquetFile file = table.path().read(item);
                    List<Origin> origins = Origin.ofVerified(file);
                    if (origins.stream().anyMatch(this::cutsThrough)) {
                      isCutThrough.set(true);
                      return;
                    }
                    if (origins.stream().noneMatch(this::removes)) {
                      done.add(item.key());
                      return;
                    }
                    if (reopened.add(TablePath.folderOf(item.key())))
                      removeMarker(TablePath.folderOf(item.key()));
                    removeFrom(snapshot, edits, item, RowOrigins.of(file));
                  });
        }
      }
      boolean isFinished = edits.finish();
      if (isCutThrough.get()) return false;
      if (isFinished && sawAll) break;
      if (pass == MAX_PASSES)
        throw new FormatException(
            table.url()
                + " is being compacted all the while. Stop the connector, and run this again");
    }
    // Another program's unfinished merge may have inputs that hold rows which we removed from its
    // output, so we finish it.
    table.prepareForChanges();
    forgetExpired(table);
    return true;
  }

  private boolean holdsOnlyRemovedRows(ObjectStore.Item file) {
    List<Origin> origins =
        inventory.parts.values().stream()
            .flatMap(List::stream)
            .filter(piece -> piece.key().equals(file.key()))
            .map(Inventory.CommitPart::origin)
            .toList();
    return !origins.isEmpty()
        && !FileName.isCompacted(file.key())
        && origins.stream().allMatch(this::removes);
  }

  private void removeMarker(String folder) {
    if (store.head(folder + TablePath.MARKER) == null) return;
    reopenWatermarks(folder);
    store.delete(folder + TablePath.MARKER);
  }

  private void removeFrom(
      TableSnapshot snapshot, FileEdits edits, ObjectStore.Item item, RowOrigins origins) {
    RewoundCopies copies = new RewoundCopies(snapshot.path());
    copies.keep(item);
    snapshot.siblingsOf(item).forEach(copies::keep);
    BitSet dropped = snapshot.deletes().deletedRows(item);
    RowOrigins kept = origins.without(dropped, this::removes);
    dropped.or(origins.rowsOf(this::removes));
    Runnable done =
        () ->
            removal.recordRemoval(
                origins.origins().stream().filter(this::removes).mapToLong(Origin::rows).sum(),
                store.url(item.key()));
    if (kept.origins().isEmpty()) edits.remove(item, done);
    else edits.dropRows(item, dropped, kept, done);
  }

  /**
   * Removes the rewound commits from the record of expired files. It is saved even if nothing
   * changed, so that a stalled expiry cannot add to it.
   */
  private void forgetExpired(Table table) {
    RemovalLog log = new RemovalLog(table.path());
    while (true) {
      RemovalLog.Expired expired = log.load();
      CommitLogs.checkNotFenced(logs.values());
      if (log.save(
          new RemovalLog.Expired(
              expired.before(),
              expired.later().stream().filter(origin -> !removes(origin)).toList(),
              expired.erasedAt()))) return;
    }
  }
}
