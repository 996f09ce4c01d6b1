package io.winnow.connect.sink;

import io.winnow.lake.commit.Partition;
import io.winnow.lake.compact.CompactionSettings;
import io.winnow.lake.compact.Compactor;
import io.winnow.lake.store.Backoff;
import io.winnow.lake.table.Table;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Compacts the files of a task's own partitions now and then, on one thread, at a limited pace. */
final class Compaction implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Compaction.class);
  private final Shared shared;
  private final ScheduledExecutorService thread;
  private volatile Set<Partition> partitions = Set.of();

  Compaction(Shared shared, ThreadFactory threads) {
    this.shared = shared;
    thread = Executors.newSingleThreadScheduledExecutor(threads);
  }

  @SuppressWarnings("FutureReturnValueIgnored") // A round reports its own failures.
  void start() {
    if (shared.settings().compaction)
      thread.scheduleWithFixedDelay(
          this::round,
          shared.settings().compactionMillis,
          shared.settings().compactionMillis,
          TimeUnit.MILLISECONDS);
  }

  void assign(Set<Partition> owned) {
    partitions = owned;
  }

  private void round() {
    Set<String> topics = shared.tables().topics();
    partitions.forEach(partition -> topics.add(partition.topic()));
    for (String topic : topics) {
      Table table = shared.tables().of(topic).table;
      try {
        new Compactor(
                table,
                CompactionSettings.of(shared.settings().raw),
                merged -> shared.metrics().compacted.add(merged.inputs().size()),
                this::throttle)
            .run(partitions);
      } catch (CancellationException e) {
        return;
      } catch (RuntimeException e) {
        LOG.warn("Compaction of {} failed, and will be tried again", table.url(), e);
      }
    }
  }

  private void throttle(long bytes) {
    Backoff.sleep(bytes * 1000 / shared.settings().compactionRate);
    while (shared.budget().exhausted()) Backoff.sleep(100);
  }

  @Override
  public void close() {
    thread.shutdownNow();
  }
}
