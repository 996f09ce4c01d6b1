package io.winnow.lake.upkeep.remove;

import static java.util.Objects.requireNonNull;

import io.winnow.format.FormatException;
import io.winnow.lake.change.RemovalReport;
import io.winnow.lake.commit.CommitException;
import io.winnow.lake.commit.CommitLog;
import io.winnow.lake.commit.CommitLogs;
import io.winnow.lake.commit.FencedException;
import io.winnow.lake.commit.LostFile;
import io.winnow.lake.commit.PublishProgress;
import io.winnow.lake.commit.RewindState;
import io.winnow.lake.merge.CompactionSettings;
import io.winnow.lake.metadata.TableException;
import io.winnow.lake.metadata.TablePath;
import io.winnow.lake.origin.Origin;
import io.winnow.lake.origin.Partition;
import io.winnow.lake.table.Table;
import io.winnow.lake.upkeep.verify.Inventory;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/**
 * Lands the records of a file again after the file was deleted before it was published. This is a
 * {@link Rewind} of the file's partitions to its commit. Their later commits are published first,
 * with the files that they still have, so that no stalled publisher can add them afterwards. Any
 * number may run at once, and each finishes what another has started.
 */
public final class LostFileRecovery {
  private static final String ALTERNATIVE =
      "Restore the file; or, to give its records up, stop the connector and set its offsets (PATCH /connectors/{name}/offsets)";

  private final Table table;
  private final Map<Partition, CommitLog> logs;
  private final boolean landsDeleted;
  private final CompactionSettings settings;

  private LostFileRecovery(
      Table table,
      Map<Partition, CommitLog> logs,
      boolean landsDeleted,
      CompactionSettings settings) {
    this.landsDeleted = landsDeleted;
    this.table = table;
    this.logs = logs;
    this.settings = settings;
  }

  /**
   * Publishes the commits of these logs' topics, and recovers every file that turns out to be lost.
   */
  public static void recover(Table table, Collection<CommitLog> logs, CompactionSettings settings) {
    recover(table, logs, false, settings);
  }

  static void recover(
      Table table, Collection<CommitLog> logs, boolean landsDeleted, CompactionSettings settings) {
    logs.stream()
        .map(log -> List.of(log.topicsDir(), log.partition().topic()))
        .distinct()
        .forEach(
            place ->
                new LostFileRecovery(
                        table,
                        CommitLogs.ofTopic(table.store(), place.get(0), place.get(1)),
                        landsDeleted,
                        settings)
                    .run());
  }

  private void run() {
    if (!holdAndPublish()) return;
    byTable(those(log -> lostOf(log) != null), LostFileRecovery::heldFor)
        .forEach(
            (folder, held) -> {
              Table own = tableIn(folder);
              moveBack(
                  held.stream().filter(log -> !CommitRemoval.hasRewindPoint(log)).toList(), own);
              new CommitRemoval(
                      held,
                      Inventory.of(own),
                      landsDeleted,
                      settings,
                      new RemovalReport(false, line -> {}))
                  .run();
            });
  }

  /**
   * Closes each partition that has lost a file, until all their commits are published. Returns
   * false if a person's rewind has closed one, because that rewind will find the lost file itself.
   */
  private boolean holdAndPublish() {
    while (true) {
      Map<Partition, LostFile> lost = table.publish(logs.values());
      List<CommitLog> open =
          those(
              log ->
                  lost.containsKey(log.partition())
                      && !isHeldFrom(log, requireNonNull(lost.get(log.partition()))));
      if (open.isEmpty()) return logs.keySet().containsAll(lost.keySet());
      Function<CommitLog, LostFile> found = log -> requireNonNull(lost.get(log.partition()));
      CommitLogs.read(logs.values());
      if (open.stream().anyMatch(log -> log.progress().rewinding() != null && lostOf(log) == null))
        return false;
      List<CommitLog> toHold =
          open.stream()
              .filter(
                  log ->
                      !isHeldFrom(log, found.apply(log))
                          && isStillUnpublished(log, found.apply(log)))
              .toList();
      try {
        byTable(toHold.stream().filter(log -> lostOf(log) == null).toList(), found)
            .forEach((folder, some) -> check(some, tableIn(folder), found));
        hold(toHold, found);
      } catch (FencedException e) {
        // Another program has rewound the commit in the meantime.
        CommitLogs.read(logs.values());
      }
    }
  }

  private void hold(List<CommitLog> wanted, Function<CommitLog, LostFile> found) {
    for (List<CommitLog> left = wanted; !left.isEmpty(); ) {
      try {
        CommitLogs.rewind(
            left,
            log ->
                log.progress()
                    .withRewinding(
                        RewindState.holdingLog(
                            found.apply(log).commit().time(), found.apply(log))));
        return;
      } catch (FencedException e) {
        // An owner has committed in the meantime.
        CommitLogs.read(left);
        left =
            left.stream()
                .filter(
                    log ->
                        log.progress().rewinding() == null
                            && isStillUnpublished(log, found.apply(log)))
                .toList();
      }
    }
  }

  private List<CommitLog> those(Predicate<CommitLog> isWanted) {
    return logs.values().stream().filter(isWanted).toList();
  }

  private static Map<String, List<CommitLog>> byTable(
      List<CommitLog> some, Function<CommitLog, LostFile> lost) {
    return some.stream()
        .collect(
            Collectors.groupingBy(
                log -> lost.apply(log).folder(), TreeMap::new, Collectors.toList()));
  }

  private Table tableIn(String folder) {
    return folder.equals(table.path().folder())
        ? table
        : table.openNeighbour(new TablePath(table.store(), folder));
  }

  private static @Nullable LostFile lostOf(CommitLog log) {
    RewindState rewinding = log.progress().rewinding();
    return rewinding == null ? null : rewinding.lost();
  }

  private static LostFile heldFor(CommitLog log) {
    return requireNonNull(lostOf(log));
  }

  private static boolean isHeldFrom(CommitLog log, LostFile found) {
    return lostOf(log) != null
        && (CommitRemoval.hasRewindPoint(log) || heldFor(log).entry() <= found.entry());
  }

  /** False once the commit has been rewound, or the partition's offsets have been reset. */
  private static boolean isStillUnpublished(CommitLog log, LostFile lost) {
    PublishProgress publishing = log.progress().publishing();
    return publishing != null
        && publishing.publishedEntry() < lost.entry()
        && log.progress().generation().equals(lost.commit().generation());
  }

  private static RewindPoint point(CommitLog log, Inventory inventory, LostFile lost) {
    Origin.Commit first = lost.commit();
    // We know the commit from the lost file, even if nothing else is left of it.
    List<Inventory.CommitPart> pieces =
        new ArrayList<>(inventory.parts.getOrDefault(log.partition(), List.of()));
    if (pieces.stream().noneMatch(piece -> piece.commit().includes(first)))
      pieces.add(new Inventory.CommitPart(lost.url(), new Origin(lost.url(), 0, first), false));
    return new RewindPoint(
        log,
        pieces,
        commit -> commit.generation().equals(first.generation()) && commit.next() >= first.next());
  }

  /**
   * Records where the partitions restart. A stalled publisher may have added a file to the table
   * just after it was deleted, so such a file is listed for removal if all its records land again.
   */
  private void moveBack(List<CommitLog> held, Table own) {
    if (held.isEmpty()) return;
    Inventory inventory = Inventory.of(own);
    Map<Partition, RewindPoint> points = new HashMap<>();
    for (CommitLog log : held) {
      RewindPoint point = point(log, inventory, heldFor(log));
      points.put(log.partition(), point);
      // A merge may have joined the lost commit with earlier ones since it was checked.
      List<Inventory.CommitPart> run =
          point.removedParts().stream()
              .filter(part -> part.commit().from() < heldFor(log).commit().from())
              .toList();
      if (!run.isEmpty()) CommitRemoval.checkMayLandAgain(log, run, inventory, landsDeleted);
    }
    List<String> missing =
        inventory.missing.stream()
            .filter(
                key -> {
                  List<Origin.Commit> commits = CommitRemoval.loggedCommitsOf(key, logs);
                  return !commits.isEmpty()
                      && commits.stream()
                          .allMatch(
                              commit ->
                                  points.containsKey(commit.source())
                                      && requireNonNull(points.get(commit.source()))
                                          .removes(commit));
                })
            .toList();
    CommitLogs.rewind(
        held,
        log ->
            requireNonNull(points.get(log.partition()))
                .progress(heldFor(log).commit().time(), missing, heldFor(log)));
  }

  /** Checks that the records can land again. Nothing has changed if this throws. */
  private static void check(List<CommitLog> some, Table own, Function<CommitLog, LostFile> found) {
    Inventory inventory = Inventory.of(own);
    CommitLog log = some.get(0);
    try {
      Rewind.checkAllRead(inventory);
      inventory.tables.forEach(Table::prepareForChanges);
      long time = Long.MAX_VALUE;
      for (CommitLog each : some) {
        log = each;
        point(log, inventory, found.apply(log)).check(inventory, "");
        time = Math.min(time, found.apply(log).commit().time());
      }
      // The same commits' files for other tables may have been published, although they still look
      // unpublished.
      for (Table other : inventory.tables.subList(1, inventory.tables.size()))
        if (other.snapshot().history().changedByOthersSince(time))
          throw new TableException(
              "another program may have rewritten the same commits' files in another table.");
    } catch (CommitException | TableException | FormatException e) {
      if (log.read().isPresent()
          && (log.progress().rewinding() != null || !isStillUnpublished(log, found.apply(log))))
        throw new FencedException(log.partition());
      throw new CommitException(
          log.partition(),
          found.apply(log).url()
              + " was removed before it was published, and cannot land again: "
              + StringUtils.stripEnd(e.getMessage(), ". ")
              + ". "
              + ALTERNATIVE);
    }
  }
}
