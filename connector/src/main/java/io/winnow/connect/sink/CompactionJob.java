package io.winnow.connect.sink;

import static java.util.Objects.requireNonNull;

import io.winnow.connect.config.SinkSettings;
import io.winnow.connect.input.LruCache;
import io.winnow.connect.metrics.ActivityLog;
import io.winnow.connect.metrics.TaskMetrics;
import io.winnow.format.Documents;
import io.winnow.lake.commit.Partition;
import io.winnow.lake.folders.ClosedFolderMerge;
import io.winnow.lake.folders.PartitionMerges;
import io.winnow.lake.merge.CompactionReport;
import io.winnow.lake.merge.CompactionSettings;
import io.winnow.lake.merge.MergePlanner;
import io.winnow.lake.metadata.TablePath;
import io.winnow.lake.store.ObjectStore;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Compacts the files of a task's own partitions now and then, on one thread, at a limited pace. Any
 * thread may call it.
 */
final class CompactionJob {
  private static final Logger LOG = LoggerFactory.getLogger(CompactionJob.class);

  private final SinkSettings settings;
  private final ObjectStore store;
  private final TaskThreads threads;
  private final MemoryBudget budget;
  private final TaskMetrics metrics;
  private final CompactionSettings merging;
  private final boolean byPartition;
  private final Map<Partition, PartitionMerges> compactors = new ConcurrentSkipListMap<>();

  CompactionJob(
      SinkSettings settings,
      ObjectStore store,
      TaskThreads threads,
      MemoryBudget budget,
      TaskMetrics metrics) {
    this.settings = settings;
    this.store = store;
    this.threads = threads;
    this.budget = budget;
    this.metrics = metrics;
    merging = CompactionSettings.of(settings.raw);
    byPartition = settings.compaction && settings.iceberg == null;
  }

  void start() {
    if (byPartition) threads.repeat(this::round, settings.compactionMillis);
  }

  void assign(Partition partition) {
    if (byPartition)
      compactors.put(
          partition,
          new PartitionMerges(store, settings.topicsDir, partition, merging, this::throttle));
  }

  void revoke(Partition partition) {
    compactors.remove(partition);
  }

  /** The number of the oldest entry of a partition's log that a round has yet to read. */
  long firstEntryNeeded(Partition partition) {
    PartitionMerges compactor = compactors.get(partition);
    return compactor != null ? compactor.firstEntryNeeded() : byPartition ? 0 : Long.MAX_VALUE;
  }

  private void round() {
    // A table's partitions come one after another, and their sweeps are usually at the same page.
    Map<List<String>, ObjectStore.Page> lastPage = new LruCache<>(1);
    PartitionMerges.Pages pages =
        (folder, after) ->
            lastPage.computeIfAbsent(
                List.of(folder, after), key -> store.page(folder, after, null));
    compactors.forEach(
        (partition, compactor) -> attempt(partition, report -> compactor.round(pages, report)));
  }

  /** Makes the fewest files of a closed folder's. Returns false if that should be tried again. */
  boolean mergeFolder(TablePath folder) {
    AtomicBoolean done = new AtomicBoolean();
    attempt(
        store.url(folder.part()),
        report ->
            done.set(
                MergePlanner.guarded(
                    store.url(folder.part()),
                    report,
                    () -> ClosedFolderMerge.run(folder, merging, report, this::throttle))));
    return done.get();
  }

  private void merged(CompactionReport.Merged merged) {
    metrics.compacted.add(merged.inputs().size());
    metrics.activity.say(
        ActivityLog.Kind.MERGES,
        () ->
            "Merged %d files with %d rows into %s"
                .formatted(
                    merged.inputs().size(),
                    merged.rows(),
                    Documents.quote(store.url(requireNonNull(merged.output())))));
  }

  /** Runs the compaction of a partition or a table, and tells of what it could not do. */
  void attempt(Object subject, Consumer<CompactionReport> work) {
    if (Thread.currentThread().isInterrupted()) return;
    CompactionReport report = new CompactionReport(this::merged);
    try {
      work.accept(report);
    } catch (CancellationException e) {
      return;
    } catch (RuntimeException e) {
      LOG.warn("Compaction of {} failed, and will be tried again", subject, e);
    }
    report
        .leftAlone()
        .forEach(
            (key, why) -> {
              if (why.cause() == CompactionReport.Cause.NOT_NOW) return;
              LOG.warn("Compaction skipped {}: {}", Documents.quote(key), why.reason());
              metrics.skippedFiles.increment();
            });
  }

  void throttle(long bytes) {
    threads.sleep(bytes * 1000 / settings.compactionRate);
    while (budget.exhausted()) threads.sleep(100);
  }
}
