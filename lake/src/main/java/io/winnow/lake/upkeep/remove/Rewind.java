package io.winnow.lake.upkeep.remove;

import static java.util.Objects.requireNonNull;

import io.winnow.format.FormatException;
import io.winnow.lake.change.RemovalReport;
import io.winnow.lake.commit.CommitException;
import io.winnow.lake.commit.CommitLog;
import io.winnow.lake.commit.CommitLogs;
import io.winnow.lake.commit.FencedException;
import io.winnow.lake.commit.PartitionProgress;
import io.winnow.lake.commit.RewindState;
import io.winnow.lake.merge.CompactionSettings;
import io.winnow.lake.metadata.TableException;
import io.winnow.lake.origin.FileName;
import io.winnow.lake.origin.Origin;
import io.winnow.lake.origin.Partition;
import io.winnow.lake.table.Table;
import io.winnow.lake.upkeep.verify.Inventory;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Removes a table's commits since a time, so that their records land again exactly once. That
 * includes commits whose files are gone.
 *
 * <ol>
 *   <li>Each log is marked as rewinding, which keeps tasks from writing to it.
 *   <li>Each log moves back, and records which commits are removed. From here on the rewind can
 *       only be finished.
 *   <li>The rows of those commits are removed from every table that the logs feed.
 *   <li>The logs are released.
 * </ol>
 */
public final class Rewind {
  private final Table table;
  private final long since;
  private final boolean landsDeleted;
  private final CompactionSettings settings;
  private final RemovalReport removal;
  private final Map<Partition, CommitLog> logs = new TreeMap<>();

  /**
   * Unless {@code landsDeleted} is set, the rewind refuses to remove a commit from which rows were
   * deleted, since they would land again.
   */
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

  /** Returns the offset at which each rewound partition restarts. */
  public Map<Partition, Long> run() {
    Inventory seen = Inventory.of(table);
    if (seen.includesKeyedTable())
      throw new TableException(
          table.url()
              + " holds each key's current row, so its commits cannot be taken back. Stop the connector, and set its offsets back (PATCH /connectors/{name}/offsets): each record from there on is then applied again");
    if (seen.logs.isEmpty())
      throw new FormatException(
          table.url() + " has no commit log beside it, and so cannot be rewound");
    seen.logs.forEach((partition, log) -> logs.put(partition, log.reopen()));
    CommitLogs.read(logs.values());
    if (!removal.isDryRun() && logs.values().stream().anyMatch(Rewind::isRecoveringLostFile))
      recoverLostFiles();
    for (CommitLog log : logs.values()) {
      RewindState begun = log.progress().rewinding();
      if (CommitRemoval.hasRewindPoint(log) && requireNonNull(begun).since() != since)
        throw new CommitException(log.partition(), begun.describe());
    }
    // We are continuing an interrupted rewind. It had marked every log, so those without the mark
    // are finished.
    if (logs.values().stream().anyMatch(CommitRemoval::hasRewindPoint))
      logs.values().removeIf(log -> log.progress().rewinding() == null);
    seen.logs.keySet().retainAll(logs.keySet());
    if (removal.isDryRun()) return dryRun(seen);
    seen.tables.forEach(Table::prepareForChanges);
    Inventory held;
    Map<Partition, PartitionProgress> points;
    try {
      holdAndPublish();
      held = Inventory.of(table);
      points = points(held);
    } catch (CommitException | FormatException | TableException refusal) {
      abandon();
      throw refusal;
    }
    CommitLogs.rewind(
        those(log -> !CommitRemoval.hasRewindPoint(log)),
        log -> requireNonNull(points.get(log.partition())));
    new CommitRemoval(logs.values(), held, landsDeleted, settings, removal).run();
    return moved(partition -> requireNonNull(logs.get(partition)).progress(), seen);
  }

  private List<CommitLog> those(Predicate<CommitLog> isWanted) {
    return logs.values().stream().filter(isWanted).toList();
  }

  private void holdAndPublish() {
    while (true) {
      hold();
      if (table.publish(logs.values()).isEmpty()) return;
      CommitRemoval.release(
          those(log -> !isRecoveringLostFile(log) && !CommitRemoval.hasRewindPoint(log)));
      recoverLostFiles();
    }
  }

  private void recoverLostFiles() {
    LostFileRecovery.recover(table, logs.values(), landsDeleted, settings);
    CommitLogs.read(logs.values());
  }

  /** Whether the log is marked because of a lost file. */
  private static boolean isRecoveringLostFile(CommitLog log) {
    RewindState state = log.progress().rewinding();
    return state != null && state.lost() != null;
  }

  private void hold() {
    while (logs.values().stream().anyMatch(log -> log.progress().rewinding() == null)) {
      try {
        CommitLogs.rewind(
            those(log -> log.progress().rewinding() == null),
            log -> log.progress().withRewinding(RewindState.holdingLog(since, null)));
      } catch (FencedException e) {
        // An owner has committed in the meantime.
        CommitLogs.read(those(log -> log.progress().rewinding() == null));
      }
    }
  }

  /**
   * Releases the logs that have not moved back. Those that an earlier run has already moved back
   * must be finished.
   */
  private void abandon() {
    logs.values().removeIf(log -> log.progress().rewinding() == null || isRecoveringLostFile(log));
    CommitRemoval.release(those(log -> !CommitRemoval.hasRewindPoint(log)));
    logs.values().removeIf(log -> !CommitRemoval.hasRewindPoint(log));
    if (!logs.isEmpty())
      new CommitRemoval(logs.values(), Inventory.of(table), landsDeleted, settings, removal).run();
  }

  private Map<Partition, Long> moved(Function<Partition, PartitionProgress> after, Inventory seen) {
    Map<Partition, Long> offsets = new TreeMap<>();
    seen.logs.forEach(
        (partition, before) -> {
          PartitionProgress progress = after.apply(partition);
          if (before.progress().rewinding() != null
              || !progress.suffix().equals(before.progress().suffix()))
            offsets.put(partition, progress.nextOffset());
        });
    return offsets;
  }

  private Map<Partition, Long> dryRun(Inventory seen) {
    Map<Partition, PartitionProgress> points = points(seen);
    Map<String, Long> rows = new TreeMap<>();
    points.forEach(
        (partition, progress) ->
            seen.parts.getOrDefault(partition, List.of()).stream()
                .filter(
                    piece ->
                        !piece.expired()
                            && requireNonNull(progress.rewinding()).removes(piece.commit()))
                .forEach(piece -> rows.merge(piece.key(), piece.origin().rows(), Long::sum)));
    rows.forEach((key, count) -> removal.recordRemoval(count, table.store().url(key)));
    return moved(partition -> requireNonNull(points.get(partition)), seen);
  }

  static void checkAllRead(Inventory inventory) {
    Stream.concat(inventory.unreadable.stream(), inventory.archived.stream())
        .findFirst()
        .ifPresent(
            file -> {
              throw new FormatException(
                  "a file that is damaged or archived may hold records to take back: " + file);
            });
  }

  /**
   * Works out where each log restarts. Throws if a record could be lost or duplicated, or a deleted
   * row could come back.
   */
  private Map<Partition, PartitionProgress> points(Inventory inventory) {
    checkAllRead(inventory);
    if (since < inventory.expiredBefore)
      throw new FormatException(
          "commits before "
              + Instant.ofEpochMilli(inventory.expiredBefore)
              + " have expired, and would land again");
    Map<Partition, RewindPoint> points = new TreeMap<>();
    logs.forEach(
        (partition, log) -> {
          if (!CommitRemoval.hasRewindPoint(log)) points.put(partition, checked(log, inventory));
        });
    Map<Partition, PartitionProgress> placed = new TreeMap<>();
    List<String> missing =
        inventory.missing.stream().filter(key -> landsAgain(key, points, inventory)).toList();
    logs.forEach(
        (partition, log) ->
            placed.put(
                partition,
                CommitRemoval.hasRewindPoint(log)
                    ? log.progress()
                    : requireNonNull(points.get(partition))
                        .progress(
                            since,
                            missing.stream()
                                .filter(
                                    key ->
                                        FileName.of(key)
                                            .orElseThrow()
                                            .partition()
                                            .equals(partition))
                                .toList(),
                            null)));
    return placed;
  }

  private RewindPoint checked(CommitLog log, Inventory inventory) {
    RewindPoint point =
        new RewindPoint(
            log,
            inventory.parts.getOrDefault(log.partition(), List.of()),
            commit -> commit.time() >= since);
    point.check(inventory, "Choose a later time");
    if (!landsDeleted)
      point
          .withRemovedRows(inventory)
          .ifPresent(
              time -> {
                throw new CommitException(
                    log.partition(),
                    "rows may have been deleted or have expired from its commit of "
                        + Instant.ofEpochMilli(time)
                        + ", and would land again. Choose a later time; or add --land-deleted, and delete them again afterwards");
              });
    return point;
  }

  /**
   * Whether all records of a missing file land again. Only then is it removed from its table.
   * Otherwise queries keep failing, instead of silently missing rows.
   */
  private boolean landsAgain(String key, Map<Partition, RewindPoint> points, Inventory inventory) {
    if (logs.values().stream()
        .anyMatch(
            log ->
                CommitRemoval.hasRewindPoint(log)
                    && requireNonNull(log.progress().rewinding()).missing().contains(key)))
      return false;
    List<Origin.Commit> logged = CommitRemoval.loggedCommitsOf(key, logs);
    if (!logged.isEmpty()
        && logged.stream()
            .allMatch(
                commit ->
                    points.containsKey(commit.source())
                        && requireNonNull(points.get(commit.source())).removes(commit)))
      return true;
    boolean beginsToLand =
        FileName.of(key)
            .filter(
                name ->
                    points.containsKey(name.partition())
                        && requireNonNull(points.get(name.partition())).landsAgain(name.start()))
            .isPresent();
    // For a merged or shared file we only know the first row's partition and offset.
    boolean isMerged =
        FileName.isCompacted(key)
            || FileName.of(key).filter(FileName::mayHoldOtherPartitions).isPresent();
    if (beginsToLand
        && logged.isEmpty()
        && (!isMerged
            || points.values().stream()
                .noneMatch(point -> point.leavesGapSince(inventory.expiredBefore)))) return true;
    if (isMerged
        && logged.isEmpty()
        && points.values().stream().anyMatch(RewindPoint::landsLostRecords))
      throw new TableException(
          table.store().url(key)
              + " is missing, and may hold records from before and after that time. Run winnow verify, which names a time that lands all of them again");
    removal
        .skippedFiles()
        .put(
            table.store().url(key),
            "it is missing, and its records do not land again; winnow verify tells how to mend that");
    return false;
  }
}
