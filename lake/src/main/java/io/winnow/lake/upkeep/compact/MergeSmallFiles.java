package io.winnow.lake.upkeep.compact;

import io.winnow.format.stitch.Covering;
import io.winnow.format.stitch.MergeInputs;
import io.winnow.lake.commit.CommitLog;
import io.winnow.lake.commit.FileName;
import io.winnow.lake.commit.Partition;
import io.winnow.lake.folders.FolderChanges;
import io.winnow.lake.merge.CompactionReport;
import io.winnow.lake.merge.CompactionReport.Cause;
import io.winnow.lake.merge.CompactionSettings;
import io.winnow.lake.merge.MergePlanner;
import io.winnow.lake.merge.MergedUpload;
import io.winnow.lake.metadata.SchemaLog;
import io.winnow.lake.metadata.TablePath;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.views.SchemaFiles;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import java.util.stream.Collectors;

/**
 * Merges small files from a listing, folder by folder and across topic partitions. Any number may
 * run beside running tasks.
 */
public final class MergeSmallFiles {
  private final TablePath table;
  private final CompactionSettings settings;
  private final CompactionReport report;
  private final FolderChanges merger;

  /** Each partition's files that recovery still looks for, as of after the listing. */
  private final Map<Partition, Set<String>> newestFiles = new HashMap<>();

  public MergeSmallFiles(
      TablePath table, CompactionSettings settings, Consumer<CompactionReport.Merged> progress) {
    this(table, settings, new CompactionReport(progress), bytes -> {});
  }

  /** The throttle is told of bytes as they are written, and may sleep. */
  public MergeSmallFiles(
      TablePath table,
      CompactionSettings settings,
      CompactionReport report,
      LongConsumer throttle) {
    this.table = table;
    this.settings = settings;
    this.report = report;
    merger = new FolderChanges(table, settings, report, throttle);
  }

  public CompactionReport run(boolean dryRun) {
    run(dryRun, this::compact);
    if (!dryRun && settings.writer().emptyColumns.omits())
      new SchemaFiles(table, new SchemaLog(table)).mend(table.store().list(table.folder()));
    return report;
  }

  /** Rewrites the files that lack values in the sidecars that the table requires. */
  public CompactionReport cover(Covering covering, boolean dryRun) {
    return run(
        dryRun,
        (files, withSiblings, planner) ->
            planner.rewrite(
                dryRun ? files : superseded(files),
                covering,
                file -> file.fromWinnow() && covering.isNeededBy(file)));
  }

  /** Work on one folder's files, which returns whether it came to its end. */
  private interface Work {
    boolean on(List<ObjectStore.Item> files, Set<String> withSiblings, MergePlanner planner);
  }

  private CompactionReport run(boolean dryRun, Work work) {
    if (!dryRun && !MergePlanner.guarded(table.url(), report, this::finishPlans)) return report;
    List<ObjectStore.Item> all = list(table.folder());
    Set<String> withSiblings = stemsWithSiblings(all);
    MergePlanner planner =
        new MergePlanner(
            table,
            settings,
            all.stream()
                    .anyMatch(item -> item.key().startsWith(table.folder() + "_winnow/metadata/"))
                ? MergePlanner.Takes.WINNOWS
                : MergePlanner.Takes.ANY_WRITERS,
            report,
            dryRun ? this::pretend : merger::merge);
    (dryRun ? table.files() : all)
        .stream()
            .filter(item -> table.isData(item.key()))
            .collect(
                Collectors.groupingBy(
                    item -> TablePath.folderOf(item.key()), TreeMap::new, Collectors.toList()))
            .forEach(
                (folder, files) ->
                    MergePlanner.guarded(
                        table.store().url(folder),
                        report,
                        () -> work.on(files, withSiblings, planner)));
    return report;
  }

  /** Makes the fewest files of one folder's. Returns false if that should be tried again. */
  public boolean mergeFolder(String folder) {
    MergePlanner planner =
        new MergePlanner(table, settings, MergePlanner.Takes.WINNOWS, report, merger::merge);
    merger.catchUp();
    // Small row groups shrink as they are joined, so outputs may fit together again.
    for (int merges = -1; merges < report.merges().size(); ) {
      merges = report.merges().size();
      List<ObjectStore.Item> all = list(folder);
      List<ObjectStore.Item> files =
          all.stream()
              .filter(
                  item -> table.isData(item.key()) && TablePath.folderOf(item.key()).equals(folder))
              .toList();
      if (files.size() >= settings.minFiles()
          && !planner.mergeSmall(mergeable(superseded(files), stemsWithSiblings(all))))
        return false;
    }
    return true;
  }

  private boolean finishPlans() {
    merger.finishPlans();
    return true;
  }

  private List<ObjectStore.Item> list(String folder) {
    newestFiles.clear();
    return table.store().list(folder);
  }

  private boolean pretend(MergeInputs merge) {
    report.add(MergedUpload.describe(merge, null));
    return true;
  }

  private boolean compact(
      List<ObjectStore.Item> files, Set<String> withSiblings, MergePlanner planner) {
    List<ObjectStore.Item> superseded = superseded(files);
    if (!planner.mergeSmall(mergeable(superseded, withSiblings))) return false;
    // A file that is rewritten alone keeps its stem and the order of its rows, and so its siblings.
    return planner.rewrite(superseded, Covering.NONE, settings::mends);
  }

  private List<ObjectStore.Item> mergeable(List<ObjectStore.Item> files, Set<String> withSiblings) {
    List<ObjectStore.Item> mergeable = new ArrayList<>();
    for (ObjectStore.Item item : files) {
      if (withSiblings.contains(FileName.stemOf(item.key())))
        report.leave(item.key(), Cause.NOT_NOW, "a file of keys or headers lines up with its rows");
      else mergeable.add(item);
    }
    return mergeable;
  }

  /** The files that may be replaced. Recovery still looks for those of a log's newest entry. */
  private List<ObjectStore.Item> superseded(List<ObjectStore.Item> files) {
    List<ObjectStore.Item> superseded = new ArrayList<>();
    for (ObjectStore.Item item : files) {
      Set<String> newest =
          FileName.of(item.key())
              .filter(name -> !name.compacted())
              .map(
                  name ->
                      newestFiles.computeIfAbsent(
                          name.partition(),
                          partition ->
                              new CommitLog(table.store(), table.topicsDir(), partition)
                                  .newestKeys()))
              .orElse(Set.of());
      if (newest.contains(item.key()))
        report.leave(item.key(), Cause.NOT_NOW, "it belongs to its partition's newest commit");
      else superseded.add(item);
    }
    return superseded;
  }

  public static Set<String> stemsWithSiblings(List<ObjectStore.Item> items) {
    return items.stream()
        .map(ObjectStore.Item::key)
        .filter(key -> FileName.of(key).filter(FileName::sibling).isPresent())
        .map(FileName::stemOf)
        .collect(Collectors.toSet());
  }
}
