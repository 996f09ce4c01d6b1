package io.winnow.lake.compact;

import static java.util.Objects.requireNonNull;

import io.winnow.format.page.Encodings;
import io.winnow.format.stitch.Covering;
import io.winnow.format.stitch.Merge;
import io.winnow.format.stitch.Stitcher;
import io.winnow.lake.commit.CommitLog;
import io.winnow.lake.commit.FileName;
import io.winnow.lake.compact.CompactionReport.Cause;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.store.PendingFile;
import io.winnow.lake.table.PlanLog;
import io.winnow.lake.table.Table;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** Merges all of a table's small files, from a listing. Any number may run beside running tasks. */
public final class Compactor {
  private final Table table;
  private final CompactionSettings settings;
  private final CompactionReport report;

  public Compactor(
      Table table, CompactionSettings settings, Consumer<CompactionReport.Merged> progress) {
    this.table = table;
    this.settings = settings;
    report = new CompactionReport(progress);
  }

  public CompactionReport run(boolean dryRun) {
    return run(dryRun, this::compact);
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

  /** Work on one scope's files, which returns whether it came to its end. */
  private interface Work {
    boolean on(List<ObjectStore.Item> files, Set<String> withSiblings, Planner planner);
  }

  private CompactionReport run(boolean dryRun, Work work) {
    Map<String, Merger> mergers = new HashMap<>();
    Set<String> stuck = new HashSet<>();
    for (String scope : dryRun ? Set.<String>of() : PlanLog.numbers(table).keySet()) {
      mergers.put(scope, merger(scope));
      if (!Planner.guarded(
          scope,
          report,
          () -> {
            requireNonNull(mergers.get(scope)).catchUp();
            return true;
          })) stuck.add(scope);
    }
    List<ObjectStore.Item> all = table.store().list(table.folder());
    boolean takesForeign =
        all.stream().noneMatch(item -> item.key().startsWith(table.folder() + "_winnow/metadata/"));
    Set<String> withSiblings = stemsWithSiblings(all);
    (dryRun ? table.files() : all)
        .stream()
            .filter(
                item -> table.isData(item.key()) && !stuck.contains(PlanLog.scopeOf(item.key())))
            .collect(
                Collectors.groupingBy(
                    item -> PlanLog.scopeOf(item.key()), TreeMap::new, Collectors.toList()))
            .forEach(
                (scope, files) -> {
                  Predicate<Merge> merger =
                      dryRun ? this::pretend : mergers.computeIfAbsent(scope, this::merger)::merge;
                  Planner.guarded(
                      scope,
                      report,
                      () ->
                          work.on(
                              files,
                              withSiblings,
                              new Planner(
                                  table,
                                  settings,
                                  takesForeign ? Planner.Takes.ANY_WRITERS : Planner.Takes.WINNOWS,
                                  report,
                                  merger)));
                });
    return report;
  }

  /** Ends the merges of a scope for good, so that its files stay as they are. */
  public static void end(Table table, String scope, CompactionSettings settings) {
    new Merger(
            table,
            scope,
            Merger.Mark.NONE,
            settings,
            new CompactionReport(merged -> {}),
            bytes -> {})
        .end();
  }

  private Merger merger(String scope) {
    return new Merger(table, scope, Merger.Mark.NONE, settings, report, bytes -> {});
  }

  private boolean pretend(Merge merge) {
    report.add(MergedUpload.describe(merge, null));
    return true;
  }

  private boolean compact(List<ObjectStore.Item> files, Set<String> withSiblings, Planner planner) {
    boolean mends =
        settings.mode() == Stitcher.Mode.REWRITE
            && settings.writer().pages.encodings() != Encodings.ALL;
    if (files.size() < settings.minFiles() && !mends) return true;
    List<ObjectStore.Item> superseded = superseded(files);
    List<ObjectStore.Item> mergeable = new ArrayList<>();
    for (ObjectStore.Item item : superseded) {
      if (withSiblings.contains(stemOf(item.key())))
        report.leave(item.key(), Cause.NOT_NOW, "a file of keys or headers lines up with its rows");
      else mergeable.add(item);
    }
    boolean done = planner.mergeSmall(mergeable);
    // A file that is rewritten alone keeps its stem and the order of its rows, and so its siblings.
    if (done && mends)
      planner.rewrite(
          superseded, Covering.NONE, file -> !Encodings.unportableIn(file.footer()).isEmpty());
    return done;
  }

  /** The files that may be replaced. Recovery still looks for those of a log's newest entry. */
  private List<ObjectStore.Item> superseded(List<ObjectStore.Item> files) {
    Set<String> newest =
        FileName.of(files.get(0).key())
            .flatMap(
                name -> new CommitLog(table.store(), table.topicsDir(), name.partition()).read())
            .stream()
            .flatMap(entry -> entry.uploads().stream())
            .map(PendingFile::key)
            .collect(Collectors.toSet());
    List<ObjectStore.Item> superseded = new ArrayList<>();
    for (ObjectStore.Item item : files) {
      if (newest.contains(item.key()))
        report.leave(item.key(), Cause.NOT_NOW, "it belongs to its partition's newest commit");
      else superseded.add(item);
    }
    return superseded;
  }

  /** What a data file's key shares with those of its siblings. */
  static String stemOf(String key) {
    return FileName.of(key).map(name -> Table.folderOf(key) + name.stem()).orElse(key);
  }

  static Set<String> stemsWithSiblings(List<ObjectStore.Item> items) {
    return items.stream()
        .map(ObjectStore.Item::key)
        .filter(key -> FileName.of(key).filter(FileName::sibling).isPresent())
        .map(Compactor::stemOf)
        .collect(Collectors.toSet());
  }
}
