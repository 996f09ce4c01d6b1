package io.winnow.connect.sink;

import io.winnow.connect.config.SinkSettings;
import io.winnow.connect.input.Rows;
import io.winnow.connect.input.Surroundings;
import io.winnow.connect.metrics.ActivityLog;
import io.winnow.connect.metrics.TaskMetrics;
import io.winnow.connect.partition.Folders;
import io.winnow.format.Documents;
import io.winnow.lake.commit.CommitLog;
import io.winnow.lake.commit.Partition;
import io.winnow.lake.commit.Progress;
import io.winnow.lake.iceberg.catalog.IcebergCatalog;
import io.winnow.lake.iceberg.catalog.IcebergSettings;
import io.winnow.lake.store.Backoff;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.store.RetryingStore;
import io.winnow.lake.upkeep.watermark.FolderCloser;
import java.util.Collection;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.LongSupplier;
import java.util.stream.Stream;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.connect.sink.SinkTaskContext;
import org.jspecify.annotations.Nullable;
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
  private final CompactionJob compaction;
  private final Broker broker;
  private final Ownership ownership;
  private final WatermarkJob watermarks;
  private final RowPlacer placer;

  // Only for Iceberg tables.
  private final @Nullable IcebergCatalog catalog;
  private final @Nullable PublishJob publication;

  SinkAssembly(
      SinkSettings settings,
      Folders folders,
      ObjectStore direct,
      SinkTaskContext context,
      Broker broker,
      TaskThreads threads,
      LongSupplier clock,
      MemoryBudget budget,
      TaskMetrics metrics) {
    this.broker = broker;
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
    IcebergSettings iceberg = settings.iceberg;
    catalog = iceberg == null ? null : new IcebergCatalog(iceberg, store);
    tables = new Tables(settings, folders, store, catalog, threads, clock, metrics);
    placer =
        iceberg == null
            ? RowPlacer.IN_FOLDERS
            : new IcebergPlacer(settings, iceberg, tables, threads, clock);
    rows =
        new Rows(
            settings,
            new Surroundings(
                threads,
                clock,
                topic ->
                    tables
                        .of(
                            iceberg != null && iceberg.tables.size() == 1
                                ? iceberg.nameOf(iceberg.tables.get(0))
                                : topic)
                        .update(known -> known)
                        .type(),
                metrics::foundUnknownFields));
    badRecords = new BadRecords(settings, context.errantRecordReporter(), metrics);
    trial = new SettingsTrial(settings, store);
    topicIds = new TopicIds(settings.raw);
    recovery =
        new Recovery(
            settings,
            store,
            tables,
            topicIds,
            new OtherSinkFiles(settings, store, tables, metrics));
    compaction = new CompactionJob(settings, store, threads, budget, metrics);
    compaction.start();
    ownership = new Ownership(settings);
    watermarks =
        new WatermarkJob(
            settings,
            ownership,
            broker,
            new FolderCloser(
                store,
                settings.topicsDir,
                settings.marks,
                settings.compaction && iceberg == null && folders.hasTimeFolders()
                    ? compaction::mergeFolder
                    : null,
                folder ->
                    metrics.activity.say(
                        ActivityLog.Kind.CLOSED_FOLDERS,
                        () -> "Closed " + Documents.quote(folder))),
            clock,
            metrics);
    if (folders.hasTimeFolders() || iceberg != null) watermarks.start(threads);
    new RetentionJob(settings, folders.age(), store, catalog, ownership, clock, metrics)
        .start(threads);
    publication = catalog == null ? null : startPublishing(catalog);
  }

  private PublishJob startPublishing(IcebergCatalog to) {
    UpkeepJob upkeep = new UpkeepJob(settings, to, tables, compaction, clock);
    PublishJob started =
        new PublishJob(settings, to, upkeep, ownership, watermarks, clock, metrics);
    started.start(threads);
    upkeep.start(threads);
    return started;
  }

  /** Throws if work that no partition waits for has failed for good. */
  void checkBackgroundWork() {
    RuntimeException failure = publication == null ? null : publication.failure();
    if (failure != null) throw failure;
  }

  /** Writers for partitions that were assigned together, and so share their listings. */
  Map<TopicPartition, PartitionWriter> assign(Collection<TopicPartition> partitions) {
    SharedListings listings = new SharedListings(store, settings.topicsDir);
    Map<TopicPartition, PartitionWriter> writers = new LinkedHashMap<>();
    for (TopicPartition assigned : partitions) {
      Partition partition = new Partition(assigned.topic(), assigned.partition());
      compaction.assign(partition);
      ownership.assign(partition);
      // What a fenced writer has left in the store is newer than the assignment's listings.
      Iterator<SharedListings> fresh =
          Stream.iterate(listings, used -> new SharedListings(store, settings.topicsDir))
              .iterator();
      writers.put(
          assigned,
          new PartitionWriter(
              partition,
              new ConsumerControl(context, broker, assigned),
              () -> committer(partition, fresh.next()),
              this::filler,
              IcebergSettings.MAX_UNPUBLISHED.get(settings.raw),
              metrics));
    }
    return writers;
  }

  void revoke(Partition partition) {
    compaction.revoke(partition);
    ownership.revoke(partition);
    if (publication != null) publication.revoke(partition);
  }

  private Committer committer(Partition partition, SharedListings listings) {
    return new Committer(
        partition,
        new CommitLog(store, settings.topicsDir, partition),
        new WorkQueue(threads, budget),
        recovery,
        listings,
        new CommitFollowers(metrics, compaction, watermarks, settings.keptEntries),
        trial,
        publication == null ? null : publication.follow(partition),
        clock);
  }

  private BatchFiller filler(Committer committer, Progress start) {
    OpenFile.Opener opener =
        (first, name) ->
            new OpenFile(
                settings,
                tables.of(first.table()),
                first,
                name,
                folders.values(first.record(), first.row().value(), first.place()),
                folders.end(first.place()),
                rows.siblingKinds(),
                committer.queue(),
                budget);
    return new BatchFiller(
        settings,
        rows,
        folders,
        placer,
        badRecords,
        trial,
        opener,
        new EventTimes(
            folders,
            settings.latenessMillis,
            () -> watermarks.of(committer.partition()),
            metrics.late),
        committer,
        start);
  }

  @Override
  public void close() {
    topicIds.close();
    if (catalog != null) catalog.close();
    store.close();
  }
}
