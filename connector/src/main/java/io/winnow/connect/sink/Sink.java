package io.winnow.connect.sink;

import static java.util.Objects.requireNonNull;

import io.winnow.connect.config.SinkSettings;
import io.winnow.connect.input.Rows;
import io.winnow.connect.metrics.TaskMetrics;
import io.winnow.connect.partition.Folders;
import io.winnow.lake.store.Backoff;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.store.RetryingStore;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;
import java.util.stream.Collectors;
import org.apache.commons.lang3.concurrent.BasicThreadFactory;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.connect.errors.ConnectException;
import org.apache.kafka.connect.errors.DataException;
import org.apache.kafka.connect.sink.SinkRecord;
import org.apache.kafka.connect.sink.SinkTaskContext;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One task's partitions. No call waits long for the store, so the task keeps polling. */
public final class Sink {
  private static final Logger LOG = LoggerFactory.getLogger(Sink.class);
  private static final long SETTLE_NANOS = TimeUnit.SECONDS.toNanos(3);
  private static final long BUSY_POLL_MILLIS = 10;
  private static final long IDLE_POLL_MILLIS = 1000;
  private final SinkTaskContext context;
  private final Shared shared;
  private final ExecutorService threads;
  private final Compaction compaction;
  private final Map<TopicPartition, PartitionWriter> writers = new HashMap<>();

  private long reportedOffsets;
  private long reportAt;
  private boolean commitRequested;

  public Sink(
      SinkSettings settings, ObjectStore direct, SinkTaskContext context, LongSupplier clock) {
    this.context = context;
    MemoryBudget budget = new MemoryBudget(settings.memoryBytes);
    TaskMetrics metrics = new TaskMetrics(budget::used, settings.memoryBytes, clock);
    ObjectStore retrying =
        new RetryingStore(
            direct,
            (attempt, failure) -> {
              metrics.retries.increment();
              LOG.warn("Will try again: {}", failure.getMessage());
              Backoff.sleep(Backoff.millis(settings.backoffMillis, attempt));
            });
    BasicThreadFactory factory =
        BasicThreadFactory.builder()
            .daemon(true)
            .namingPattern(
                "winnow-" + settings.name.replace("%", "%%") + "-" + settings.task + "-%d")
            .build();
    threads = Executors.newFixedThreadPool(settings.threads, factory);
    Tables tables = new Tables(settings, retrying, threads, metrics);
    shared =
        new Shared(
            settings,
            retrying,
            threads,
            budget,
            metrics,
            tables,
            new Rows(settings, clock),
            new Folders(settings),
            new BadRecords(settings, context.errantRecordReporter(), metrics),
            new OtherSinkFiles(settings, retrying, tables),
            new TopicIds(settings.raw),
            clock,
            new StoreCheck(settings, retrying));
    compaction = new Compaction(shared, factory);
    compaction.start();
    metrics.register(settings.name, settings.task);
    context.timeout(IDLE_POLL_MILLIS / 10);
  }

  public void open(Collection<TopicPartition> partitions) {
    close(partitions);
    shared.takeover().forgetListings();
    partitions.forEach(
        partition ->
            writers.put(
                partition,
                new PartitionWriter(shared, partition, new ConsumerControl(context, partition))));
    assigned();
  }

  private void assigned() {
    compaction.assign(
        writers.values().stream().map(PartitionWriter::partition).collect(Collectors.toSet()));
  }

  public void put(Collection<SinkRecord> records) {
    long now = shared.clock().getAsLong();
    writers.values().forEach(PartitionWriter::polled);
    PartitionWriter writer = null;
    for (SinkRecord record : records) {
      if (writer == null
          || writer.partition().number() != record.originalKafkaPartition()
          || !writer.partition().topic().equals(record.originalTopic())) {
        writer =
            requireNonNull(
                writers.get(
                    new TopicPartition(record.originalTopic(), record.originalKafkaPartition())));
      }
      try {
        writer.accept(record, now);
      } catch (DataException e) {
        // The good records before a bad one are not held back by it.
        writers.values().forEach(PartitionWriter::commit);
        settle(writers.values());
        throw e;
      } catch (CompletionException e) {
        throw new ConnectException(requireNonNull(e.getCause()).getMessage(), e);
      }
      while (shared.budget().crowded()) relieve();
    }
    tick(now);
  }

  /** Makes the largest buffer give way: as a row group if it is worth one, else by a commit. */
  private void relieve() {
    PartitionWriter largest =
        writers.values().stream()
            .filter(w -> w.tenure().batch() != null)
            .max(Comparator.comparingLong(w -> requireNonNull(w.tenure().batch()).retainedBytes()))
            .orElseThrow();
    OpenFile file =
        Collections.max(
            requireNonNull(largest.tenure().batch()).files(),
            Comparator.comparingLong(OpenFile::bufferedBytes));
    long before = file.retainedBytes();
    if (file.bufferedBytes() >= Math.min(4 << 20, shared.budget().limit() / 4)) file.flush();
    if (file.retainedBytes() > before - before / 4) largest.commit();
  }

  private void tick(long now) {
    long next = Long.MAX_VALUE;
    long oldest = Long.MAX_VALUE;
    long offsets = 0;
    for (PartitionWriter writer : writers.values()) {
      next = Math.min(next, writer.tick(now, !shared.budget().exhausted()));
      oldest = Math.min(oldest, writer.tenure().waitingSince());
      offsets += writer.durableOffset();
    }
    shared.metrics().waitingSince(oldest);
    if (offsets != reportedOffsets && now >= reportAt) {
      reportedOffsets = offsets;
      reportAt = now + IDLE_POLL_MILLIS / 2;
      commitRequested = true;
      context.requestCommit();
    }
    // Connect forgets this after each poll, and would then sleep until its next offset commit.
    context.timeout(Math.max(BUSY_POLL_MILLIS, Math.min(IDLE_POLL_MILLIS / 2, next - now)));
  }

  /** The offsets that the commit logs hold. Never throws: Connect would rewind every partition. */
  public Map<TopicPartition, OffsetAndMetadata> committed(
      Map<TopicPartition, OffsetAndMetadata> consumed) {
    // A call that was not asked for may be the last, so commits under way get time to land.
    if (!commitRequested)
      settle(consumed.keySet().stream().map(writers::get).filter(Objects::nonNull).toList());
    commitRequested = false;
    Map<TopicPartition, OffsetAndMetadata> offsets = new HashMap<>();
    consumed.forEach(
        (partition, offset) -> {
          PartitionWriter writer = writers.get(partition);
          // Connect takes an offset that it has sought to for committed, unless the metadata
          // differs.
          if (writer != null)
            offsets.put(
                partition, new OffsetAndMetadata(writer.committed(offset.offset()), "winnow"));
        });
    return offsets;
  }

  private static void settle(Collection<PartitionWriter> some) {
    long deadline = System.nanoTime() + SETTLE_NANOS;
    some.forEach(writer -> writer.tenure().queue.awaitIdle(deadline));
  }

  public void close(Collection<TopicPartition> partitions) {
    List<PartitionWriter> closing =
        List.copyOf(partitions).stream().map(writers::remove).filter(Objects::nonNull).toList();
    closing.forEach(writer -> writer.tenure().end());
    settle(closing);
    closing.forEach(writer -> writer.tenure().queue.cancel());
    assigned();
  }

  public void stop() {
    close(writers.keySet());
    compaction.close();
    threads.shutdownNow();
    shared.topicIds().close();
    shared.store().close();
    shared.metrics().unregister();
  }
}
