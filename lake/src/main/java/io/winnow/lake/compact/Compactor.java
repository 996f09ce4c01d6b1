package io.winnow.lake.compact;

import static java.util.Objects.requireNonNull;

import io.winnow.format.FormatException;
import io.winnow.format.file.ParquetFile;
import io.winnow.format.stitch.Merge;
import io.winnow.format.stitch.Stitcher;
import io.winnow.lake.commit.CommitLog;
import io.winnow.lake.commit.FileName;
import io.winnow.lake.commit.Origin;
import io.winnow.lake.commit.Partition;
import io.winnow.lake.store.NumberedLog;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.store.PendingFile;
import io.winnow.lake.store.StoreException;
import io.winnow.lake.store.Upload;
import io.winnow.lake.table.CompactionPlan;
import io.winnow.lake.table.Table;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Merges a table's small files. Any number may run at once, beside running tasks. */
public final class Compactor {
  /** The scope of files whose names give no topic partition. */
  private static final String OTHER = "other";

  /** A merge that was made, or that a dry run would make, with no output. */
  public record Merged(
      List<String> inputs,
      long inputBytes,
      long rows,
      @Nullable String output,
      Stitcher.@Nullable Result result) {}

  /** The merges, and for each file that could not be merged, why. */
  public record Report(List<Merged> merges, Map<String, String> leftAlone) {}

  private final Table table;
  private final ObjectStore store;
  private final CompactionSettings settings;
  private final Consumer<Merged> progress;
  private final LongConsumer throttle;
  private final Report report = new Report(new ArrayList<>(), new TreeMap<>());

  /** The throttle is told of bytes as they are written, and may sleep. */
  public Compactor(
      Table table, CompactionSettings settings, Consumer<Merged> progress, LongConsumer throttle) {
    this.table = table;
    this.settings = settings;
    this.progress = progress;
    this.throttle = throttle;
    store = table.store();
  }

  private static String scope(String key) {
    FileName name = FileName.parse(key);
    return name == null ? OTHER : scope(name.partition());
  }

  private static String scope(Partition partition) {
    return partition.topic() + "+" + partition.number();
  }

  public Report run(boolean dryRun) {
    return run(scope -> true, dryRun);
  }

  public Report run(Set<Partition> partitions) {
    return run(
        partitions.stream().map(Compactor::scope).collect(Collectors.toSet())::contains, false);
  }

  private Report run(Predicate<String> mine, boolean dryRun) {
    // Files are listed after the newest plan is through. Winning the next number then proves that
    // no other plan has touched them since.
    Map<String, Long> numbers = new HashMap<>();
    for (String scope : dryRun ? Set.<String>of() : CompactionPlan.newest(table).keySet()) {
      NumberedLog.Entry newest =
          mine.test(scope) ? CompactionPlan.log(table, scope).newest() : null;
      if (newest == null) continue;
      carryThrough(CompactionPlan.parse(table, scope, newest));
      numbers.put(scope, newest.number());
    }
    List<ObjectStore.OpenUpload> orphans =
        dryRun ? new ArrayList<>() : new ArrayList<>(store.uploads(table.folder()));
    List<ObjectStore.Item> all = store.list(table.folder());
    boolean foreign =
        all.stream().noneMatch(item -> item.key().startsWith(table.folder() + "_winnow/metadata/"));
    Set<String> withSiblings =
        all.stream()
            .map(
                item ->
                    FileName.of(item.key())
                        .filter(FileName::sibling)
                        .map(name -> Table.folderOf(item.key()) + name.stem())
                        .orElse(""))
            .collect(Collectors.toSet());
    Map<String, List<ObjectStore.Item>> scopes =
        (dryRun ? table.files() : all)
            .stream()
                .filter(item -> table.isData(item.key()) && mine.test(scope(item.key())))
                .collect(
                    Collectors.groupingBy(
                        item -> scope(item.key()), TreeMap::new, Collectors.toList()));
    scopes.forEach(
        (scope, files) -> {
          try {
            new Planner(table, settings, foreign, report.leftAlone::put)
                .plan(
                    settled(files, withSiblings),
                    merge ->
                        dryRun
                            ? note(merge, null, null)
                            : merge(merge, scope, numbers.merge(scope, 1L, Long::sum), orphans));
          } catch (StoreException e) {
            if (e.reason() != StoreException.Reason.NOT_FOUND
                && e.reason() != StoreException.Reason.UPLOAD_GONE) throw e;
            report.leftAlone.put(scope, "a file went away meanwhile: " + e.getMessage());
          }
        });
    return report;
  }

  /** The files that may be merged. Recovery still looks for those of a log's newest entry. */
  private List<ObjectStore.Item> settled(List<ObjectStore.Item> files, Set<String> withSiblings) {
    FileName first = FileName.parse(files.get(0).key());
    if (first == null || files.size() < settings.minFiles()) return files;
    Set<String> newest =
        new CommitLog(store, table.topicsDir(), first.partition())
            .read().stream()
                .flatMap(entry -> entry.files().stream())
                .map(file -> file.key().substring(file.key().lastIndexOf('/') + 1))
                .collect(Collectors.toSet());
    List<ObjectStore.Item> settled = new ArrayList<>();
    for (ObjectStore.Item item : files) {
      String folder = Table.folderOf(item.key());
      if (newest.contains(item.key().substring(folder.length())))
        report.leftAlone.put(item.key(), "it belongs to its partition's newest commit");
      else if (withSiblings.contains(folder + requireNonNull(FileName.parse(item.key())).stem()))
        report.leftAlone.put(item.key(), "a file of keys or headers lines up with its rows");
      else settled.add(item);
    }
    return settled;
  }

  private static List<String> keys(Merge merge) {
    return merge.inputs().stream().map(file -> ((ObjectStore.Stored) file.source()).key()).toList();
  }

  private boolean merge(
      Merge merge, String scope, long number, List<ObjectStore.OpenUpload> orphans) {
    String first = keys(merge).get(0);
    FileName name = FileName.parse(first);
    String suffix = FileName.newSuffix('c');
    Upload upload =
        new Upload(
            store,
            Table.folderOf(first)
                + (name == null
                    ? "compacted-" + suffix + ".parquet"
                    : name.stem() + name.delimiter() + suffix + name.extension()));
    Stitcher.Result result;
    try {
      UploadTarget target =
          new UploadTarget(
              upload,
              store.minPartBytes(),
              merge.inputs().stream().mapToLong(f -> f.source().size()).sum(),
              throttle);
      result =
          new Stitcher(merge, settings.writer(), target)
              .stitch(
                  settings.mode(),
                  settings.smallRowGroupBytes(),
                  Origin.entries(
                      merge.inputs().stream().flatMap(file -> Origin.of(file).stream()).toList()));
      target.flush();
    } catch (FormatException | StoreException e) {
      upload.abort();
      if (e instanceof StoreException) throw e;
      keys(merge).forEach(key -> report.leftAlone.put(key, "its merge failed: " + e.getMessage()));
      return false;
    }
    CompactionPlan plan =
        new CompactionPlan(upload.finish(), keys(merge), result.rows(), System.currentTimeMillis());
    if (!CompactionPlan.log(table, scope).append(number, plan.text(table))) {
      upload.abort();
      report.leftAlone.put(scope, "another compactor is at work here");
      return false;
    }
    // These began before this plan won, so no plan can ever list them.
    orphans.stream()
        .filter(
            o ->
                scope(o.key()).equals(scope)
                    && FileName.of(o.key())
                        .map(FileName::compacted)
                        .orElse(o.key().contains("compacted-c")))
        .toList()
        .forEach(
            o -> {
              store.abort(o);
              orphans.remove(o);
            });
    return carryThrough(plan) && note(merge, upload.key(), result);
  }

  /** Returns false if the plan's output is gone, in which case no input is touched. */
  private boolean carryThrough(CompactionPlan plan) {
    PendingFile output = plan.output();
    if (!output.complete(store)) return false;
    if (plan.inputs().stream().noneMatch(key -> store.head(key) != null)) return true;
    try {
      long rows = new ParquetFile(store.source(output.key(), output.size())).footer().num_rows;
      if (rows != plan.rows())
        throw new FormatException(
            store.url(output.key()) + " has " + rows + " rows, not " + plan.rows());
    } catch (FormatException e) {
      if (plan.inputs().stream().allMatch(key -> store.head(key) != null))
        store.delete(output.key());
      throw e;
    } catch (StoreException e) {
      if (e.reason() != StoreException.Reason.NOT_FOUND) throw e;
      return false;
    }
    plan.inputs().forEach(store::delete);
    return true;
  }

  private boolean note(Merge merge, @Nullable String output, Stitcher.@Nullable Result result) {
    Merged merged =
        new Merged(
            keys(merge),
            merge.inputs().stream().mapToLong(f -> f.source().size()).sum(),
            merge.inputs().stream().mapToLong(f -> f.footer().num_rows).sum(),
            output,
            result);
    merged.inputs.forEach(report.leftAlone::remove);
    report.merges.add(merged);
    progress.accept(merged);
    return true;
  }
}
