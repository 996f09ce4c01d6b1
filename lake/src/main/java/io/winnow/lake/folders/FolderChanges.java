package io.winnow.lake.folders;

import io.winnow.lake.change.Change;
import io.winnow.lake.commit.PartitionLog;
import io.winnow.lake.metadata.TablePath;
import io.winnow.lake.origin.FileName;
import io.winnow.lake.origin.Partition;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.store.PendingFile;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Commits changes to a table of folders, by recording a plan for each. Not thread-safe. */
public final class FolderChanges {
  /** The most replacements that one plan takes if it only removes files. */
  static final int REMOVALS_PER_PLAN = 500;

  private final TablePath table;
  private final ObjectStore store;
  private final PlanWriter plans;
  private final Set<String> finishedScopes = new HashSet<>(Set.of(PlanLog.TABLE));
  private @Nullable List<ObjectStore.OpenUpload> otherUploads;

  public FolderChanges(TablePath table) {
    this(table, PlanWriter.Checkpoint.NONE);
  }

  FolderChanges(TablePath table, PlanWriter.Checkpoint checkpoint) {
    this.table = table;
    store = table.store();
    plans = new PlanWriter(table, PlanLog.TABLE, checkpoint);
  }

  PlanWriter.Checkpoint checkpoint() {
    return plans.checkpoint();
  }

  /**
   * Finishes the newest plan if it is newer than the checkpoint, and returns its output if that
   * exists.
   */
  Optional<PendingFile> catchUp() {
    return plans.catchUp();
  }

  /** Finishes the last plan in each of the table's logs of plans. */
  public void finishPlans() {
    PlanLog.numbers(table).keySet().forEach(this::finishPlanLog);
    plans.catchUp();
  }

  /** Finishes the last plan in a log of plans that is no longer written to. */
  void finishPlanLog(String scope) {
    if (finishedScopes.add(scope))
      new PlanWriter(table, scope, PlanWriter.Checkpoint.NONE).finishNewest();
  }

  /** Closes the table's log of plans for good, so that its files stay as they are. */
  public void endCompaction() {
    PlanLog.numbers(table).keySet().forEach(this::finishPlanLog);
    plans.end();
  }

  /** Commits a change, and returns the replacements that were made. */
  Set<Change.Replacement> commit(Change change) {
    if (!change.keepsRows())
      supersede(change.replacements().stream().flatMap(one -> one.inputs().stream()).toList());
    Set<Change.Replacement> made = new HashSet<>();
    List<Change.Replacement> removals = new ArrayList<>();
    for (Change.Replacement one : change.replacements()) {
      if (one.outputs().isEmpty()) {
        removals.add(one);
      } else if (plans.replace(one.inputs(), one.outputs().get(0), one.rows())) {
        made.add(one);
        abortOrphans(one.inputs());
      }
    }
    if (!removals.isEmpty()
        && plans.replace(
            removals.stream().flatMap(one -> one.inputs().stream()).toList(),
            CompactionPlan.noOutput(table.folder()),
            0)) made.addAll(removals);
    return made;
  }

  /**
   * Recovery looks for the files of a log's newest entry. So before such a file loses rows or is
   * removed, another entry must follow that one.
   */
  private void supersede(List<String> keys) {
    keys.stream()
        .flatMap(key -> FileName.of(key).stream())
        .filter(name -> !name.isCompacted())
        .map(FileName::partition)
        .distinct()
        .map(partition -> new PartitionLog(store, table.topicsDir(), partition))
        .filter(log -> !Collections.disjoint(log.keysOfNewestCommit(), keys))
        .forEach(PartitionLog::fenceOwner);
  }

  /**
   * Aborts the open merge uploads that are named after the partitions of these files. If one of
   * those merges is still running, it is only postponed, because a plan without its output touches
   * nothing.
   */
  private void abortOrphans(List<String> inputs) {
    if (otherUploads == null) otherUploads = new ArrayList<>(store.uploads(table.folder()));
    Set<Optional<Partition>> partitions =
        inputs.stream().map(FolderChanges::partitionOf).collect(Collectors.toSet());
    List<ObjectStore.OpenUpload> orphans =
        otherUploads.stream()
            .filter(
                upload ->
                    FileName.isCompacted(upload.key())
                        && partitions.contains(partitionOf(upload.key())))
            .toList();
    orphans.forEach(store::abort);
    otherUploads.removeAll(orphans);
  }

  private static Optional<Partition> partitionOf(String key) {
    return FileName.of(key).map(FileName::partition);
  }
}
