package io.winnow.connect.sink;

import io.winnow.connect.config.SinkSettings;
import io.winnow.connect.input.Rows;
import io.winnow.connect.input.Surroundings;
import io.winnow.connect.metrics.TaskMetrics;
import io.winnow.connect.partition.Folders;
import io.winnow.lake.commit.CommitLog;
import io.winnow.lake.commit.Partition;
import io.winnow.lake.commit.Progress;
import io.winnow.lake.store.Backoff;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.store.RetryingStore;
import java.util.Collection;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.LongSupplier;
import java.util.stream.Stream;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.connect.sink.SinkTaskContext;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Makes a task's parts, and hands each what it uses. Nothing else knows them all. */
final class SinkAssembly implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(SinkAssembly.class);

  private final SinkSettings settings;
  private final SinkTaskContext context;
  private final TaskThreads threads;
  private final LongSupplier clock;
  private final MemoryBudget budget;
  private final TaskMetrics metrics;
  private final ObjectStore store;
  private final Tables tables;
  private final Rows rows;
  private final Folders folders;
  private final BadRecords badRecords;
  private final SettingsTrial trial;
  private final TopicIds topicIds;
  private final Recovery recovery;
  private final Compaction compaction;

  SinkAssembly(
      SinkSettings settings,
      Folders folders,
      ObjectStore direct,
      SinkTaskContext context,
      TaskThreads threads,
      LongSupplier clock,
      MemoryBudget budget,
      TaskMetrics metrics) {
    this.settings = settings;
    this.folders = folders;
    this.context = context;
    this.threads = threads;
    this.clock = clock;
    this.budget = budget;
    this.metrics = metrics;
    store =
        new RetryingStore(
            direct,
            (attempt, failure) -> {
              metrics.retries.increment();
              LOG.warn("Will try again: {}", failure.getMessage());
              threads.sleep(Backoff.millis(settings.backoffMillis, attempt));
            });
    tables = new Tables(settings, folders.fieldPaths(), store, threads, metrics);
    rows =
        new Rows(
            settings,
            new Surroundings(
                threads,
                clock,
                topic -> tables.of(topic).update(known -> known).type(),
                metrics::foundUnknownFields));
    badRecords = new BadRecords(settings, context.errantRecordReporter(), metrics);
    trial = new SettingsTrial(settings, store);
    topicIds = new TopicIds(settings.raw);
    recovery =
        new Recovery(
            settings, store, topicIds, new OtherSinkFiles(settings, store, tables, metrics));
    compaction = new Compaction(settings, store, threads, budget, metrics);
    compaction.start();
  }

  /** Writers for partitions that were assigned together, and so share their listings. */
  Map<TopicPartition, PartitionWriter> assign(Collection<TopicPartition> partitions) {
    SharedListings listings = new SharedListings(store, settings.topicsDir);
    Map<TopicPartition, PartitionWriter> writers = new LinkedHashMap<>();
    for (TopicPartition assigned : partitions) {
      Partition partition = new Partition(assigned.topic(), assigned.partition());
      compaction.assign(partition);
      // What a fenced writer has left in the store is newer than the assignment's listings.
      Iterator<SharedListings> fresh =
          Stream.iterate(listings, used -> new SharedListings(store, settings.topicsDir))
              .iterator();
      writers.put(
          assigned,
          new PartitionWriter(
              partition,
              new ConsumerControl(context, assigned),
              () -> committer(partition, fresh.next()),
              this::filler,
              metrics));
    }
    return writers;
  }

  void revoke(Partition partition) {
    compaction.revoke(partition);
  }

  private Committer committer(Partition partition, SharedListings listings) {
    return new Committer(
        partition,
        new CommitLog(store, settings.topicsDir, partition),
        new WorkQueue(threads, budget),
        recovery,
        listings,
        new CommitFollowers(metrics, compaction, settings.keptEntries),
        trial,
        settings.topicsDir + Folders.table(partition.topic()) + "/",
        clock);
  }

  private BatchFiller filler(Committer committer, Progress start) {
    OpenFile.Opener opener =
        (first, name) ->
            new OpenFile(
                settings,
                tables.of(first.record().topic()),
                first.place().folder(),
                name,
                folders.values(first.record(), first.row().value(), first.place()),
                rows.siblingKinds(),
                committer.queue(),
                budget);
    return new BatchFiller(settings, rows, folders, badRecords, trial, opener, committer, start);
  }

  @Override
  public void close() {
    topicIds.close();
    store.close();
  }
}
