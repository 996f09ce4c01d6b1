package io.winnow.lake.folders;

import io.winnow.format.stitch.MergeInputs;
import io.winnow.format.stitch.Stitcher;
import io.winnow.lake.commit.FileName;
import io.winnow.lake.commit.Origin;
import io.winnow.lake.commit.Partition;
import io.winnow.lake.merge.CompactionReport;
import io.winnow.lake.merge.CompactionReport.Cause;
import io.winnow.lake.merge.CompactionSettings;
import io.winnow.lake.merge.MergedUpload;
import io.winnow.lake.metadata.SchemaLog;
import io.winnow.lake.metadata.TablePath;
import io.winnow.lake.metadata.TableSchema;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.store.PendingFile;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.LongConsumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Replaces and removes files of a table of folders, each time by a plan. For one thread. */
public final class FolderChanges {
  private final TablePath table;
  private final ObjectStore store;
  private final PlanWriter plans;
  private final CompactionSettings settings;
  private final CompactionReport report;
  private final LongConsumer throttle;
  private final Set<String> endedScopes = new HashSet<>(Set.of(PlanLog.TABLE));
  private @Nullable Boolean isOfVersion2;
  private @Nullable List<ObjectStore.OpenUpload> olderUploads;

  /** The throttle is told of bytes as they are written, and may sleep. */
  public FolderChanges(
      TablePath table,
      CompactionSettings settings,
      CompactionReport report,
      LongConsumer throttle) {
    this(table, PlanWriter.Mark.NONE, settings, report, throttle);
  }

  FolderChanges(
      TablePath table,
      PlanWriter.Mark mark,
      CompactionSettings settings,
      CompactionReport report,
      LongConsumer throttle) {
    this.table = table;
    this.settings = settings;
    this.report = report;
    this.throttle = throttle;
    store = table.store();
    plans = new PlanWriter(table, PlanLog.TABLE, mark);
  }

  PlanWriter.Mark mark() {
    return plans.mark();
  }

  /** Finishes a plan that is newer than the mark, and returns its output if that has come. */
  public Optional<PendingFile> catchUp() {
    return plans.catchUp();
  }

  /** Finishes every plan that has been recorded, by this release or an older one. */
  public void finishPlans() {
    PlanLog.numbers(table).keySet().forEach(this::end);
    plans.catchUp();
  }

  /** Finishes what version 1 has left half done of one partition's files. */
  void finishFormerPlan(Partition partition) {
    if (new PlanLog(table, PlanLog.formerScopeOf(partition)).newestAfter(0) != null)
      end(PlanLog.formerScopeOf(partition));
  }

  /** Ends all merges of these files for good, so that they stay as they are. */
  public void endAll(Collection<String> keys) {
    PlanLog.numbers(table).keySet().forEach(this::end);
    endFormerScopes(keys);
    new PlanWriter(table, PlanLog.TABLE, PlanWriter.Mark.NONE).end();
  }

  private void end(String scope) {
    if (!endedScopes.contains(scope)) new PlanWriter(table, scope, PlanWriter.Mark.NONE).end();
    endedScopes.add(scope);
  }

  /** A compactor of version 1, which may have stalled, knows nothing of the table's plans. */
  private void endFormerScopes(Collection<String> keys) {
    if (isOfVersion2 == null)
      isOfVersion2 =
          new SchemaLog(table)
              .load()
              .schema()
              .traits()
              .contains(TableSchema.Trait.ONLY_WINNOWS_FILES);
    if (!isOfVersion2) keys.stream().map(PlanLog::formerScopeOf).forEach(this::end);
  }

  /**
   * Returns false if another program has taken one of the files meanwhile.
   *
   * @throws FormatException naming the file, for a damaged input; nothing has changed then
   */
  public boolean merge(MergeInputs merge) {
    return replace(merge, MergedUpload.originsOf(merge), settings.mode());
  }

  /** As {@link #merge}, for a file that will have these origins. */
  public boolean replace(MergeInputs merge, List<Origin> origins, Stitcher.Mode mode) {
    List<String> inputs = MergedUpload.keys(merge);
    endFormerScopes(inputs);
    if (olderUploads == null) olderUploads = new ArrayList<>(store.uploads(table.folder()));
    MergedUpload upload =
        MergedUpload.write(
            store, merge, origins, Map.of(), MergedUpload.keyFor(merge), mode, settings, throttle);
    if (!plans.replace(inputs, upload.file(), upload.result().rows())) {
      report.leave(inputs.get(0), Cause.NOT_NOW, "another compactor is at work here");
      return false;
    }
    abortOrphans(olderUploads, inputs);
    report.add(MergedUpload.describe(merge, upload));
    return true;
  }

  /**
   * Aborts the merges that are named after a partition of these files. One that is still under way
   * is only put off, since its plan then touches nothing.
   */
  private void abortOrphans(List<ObjectStore.OpenUpload> uploads, List<String> inputs) {
    Set<String> scopes = inputs.stream().map(PlanLog::formerScopeOf).collect(Collectors.toSet());
    List<ObjectStore.OpenUpload> orphans =
        uploads.stream()
            .filter(
                upload ->
                    scopes.contains(PlanLog.formerScopeOf(upload.key()))
                        && FileName.of(upload.key())
                            .map(FileName::compacted)
                            .orElse(upload.key().contains("compacted-c")))
            .toList();
    orphans.forEach(store::abort);
    uploads.removeAll(orphans);
  }

  /** Returns false, having removed none, if another program has taken one of them meanwhile. */
  public boolean remove(List<String> keys) {
    endFormerScopes(keys);
    return plans.replace(keys, CompactionPlan.noOutput(table.folder()), 0);
  }
}
