package io.winnow.connect.sink;

import io.winnow.connect.batch.BatchFiller;
import io.winnow.connect.batch.EventTimes;
import io.winnow.connect.commit.CommitListeners;
import io.winnow.connect.commit.Committer;
import io.winnow.connect.commit.MisconfigurationGuard;
import io.winnow.connect.commit.OtherSinkFiles;
import io.winnow.connect.commit.Recovery;
import io.winnow.connect.commit.SharedListings;
import io.winnow.connect.config.SinkSettings;
import io.winnow.connect.file.OpenFile;
import io.winnow.connect.input.DecoderContext;
import io.winnow.connect.input.Rows;
import io.winnow.connect.jobs.JobScheduler;
import io.winnow.connect.jobs.Ownership;
import io.winnow.connect.jobs.ReplacementJob;
import io.winnow.connect.jobs.RetentionJob;
import io.winnow.connect.jobs.TaskContext;
import io.winnow.connect.kafka.BadRecords;
import io.winnow.connect.kafka.Broker;
import io.winnow.connect.kafka.ConsumerControl;
import io.winnow.connect.kafka.TopicIds;
import io.winnow.connect.metrics.TaskMetrics;
import io.winnow.connect.partition.Folders;
import io.winnow.connect.table.Destination;
import io.winnow.connect.threads.MemoryBudget;
import io.winnow.connect.threads.TaskThreads;
import io.winnow.connect.threads.WorkQueue;
import io.winnow.format.settings.SettingException;
import io.winnow.lake.origin.Partition;
import io.winnow.lake.store.Backoff;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.store.Retries;
import io.winnow.lake.store.RetryingStore;
import io.winnow.lake.store.StoreException;
import java.util.List;
import java.util.concurrent.CompletionException;
import java.util.function.LongSupplier;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.connect.errors.ConnectException;
import org.apache.kafka.connect.sink.SinkTaskContext;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Creates a task's components and wires them together. It is the only class that knows them all.
 */
final class SinkAssembly implements PartitionGroup.Parts, AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(SinkAssembly.class);

  private final SinkSettings settings;
  private final SinkTaskContext context;
  private final TaskContext task;
  private final Destination destination;
  private final Rows rows;
  private final BadRecords badRecords;
  private final MisconfigurationGuard guard;
  private final TopicIds topicIds;
  private final Recovery recovery;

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
    this.settings = settings;
    this.context = context;
    Retries retries =
        (attempt, failure) -> {
          metrics.retries.increment();
          LOG.warn(
              "Will try again: {}",
              failure instanceof StoreException ? failure.getMessage() : failure.toString());
          threads.sleep(Backoff.millis(settings.backoffMillis, attempt));
        };
    ObjectStore store = new RetryingStore(Destinations.storeFor(direct, settings), retries);
    JobScheduler scheduler = new JobScheduler(threads);
    task =
        new TaskContext(
            settings,
            folders,
            store,
            retries,
            broker,
            threads,
            scheduler,
            new ReplacementJob(scheduler, settings, clock, metrics),
            new Ownership(settings),
            clock,
            budget,
            metrics);
    destination = Destinations.open(task);
    rows =
        new Rows(
            settings,
            new DecoderContext(threads, clock, destination::typeOf, metrics::foundUnknownFields));
    badRecords = new BadRecords(settings, context.errantRecordReporter(), metrics);
    guard = new MisconfigurationGuard(settings, store);
    topicIds = new TopicIds(settings.kafka.adminClient);
    recovery =
        new Recovery(
            settings,
            store,
            destination,
            topicIds,
            new OtherSinkFiles(settings, store, destination, metrics));
    new RetentionJob(task, destination::open).start();
  }

  /**
   * Starts the work that no partition waits for. Throws if a background job has failed permanently.
   */
  void tick() {
    task.scheduler().check();
    try {
      destination.tick();
    } catch (SettingException | CompletionException e) {
      throw new ConnectException(ExceptionUtils.getRootCause(e).getMessage(), e);
    }
  }

  /** As {@link ReplacementJob#stepsSeen}. */
  long replacementSteps() {
    return task.replacements().stepsSeen();
  }

  /** Returns the key that a partition shares with the others of its group. */
  Object groupOf(TopicPartition partition) {
    return destination.commitsPartitionsTogether() ? partition.topic() : partition;
  }

  PartitionWriter assign(TopicPartition assigned, PartitionGroup group) {
    Partition partition = new Partition(assigned.topic(), assigned.partition());
    destination.assign(partition);
    task.ownership().assign(partition);
    return new PartitionWriter(
        partition,
        new ConsumerControl(context, task.broker(), assigned),
        group,
        () ->
            new EventTimes(
                task.folders(),
                settings.latenessMillis,
                () -> destination.watermarks().of(partition),
                task.metrics().late),
        task.metrics());
  }

  void revoke(Partition partition) {
    task.ownership().revoke(partition);
    destination.revoke(partition);
  }

  @Override
  public SharedListings listings() {
    return new SharedListings(task.store());
  }

  @Override
  public Committer committer(List<Partition> partitions, SharedListings listings) {
    return new Committer(
        partitions,
        destination.logFor(partitions),
        new WorkQueue(task.threads(), task.budget()),
        recovery,
        listings,
        new CommitListeners(task.metrics()),
        guard,
        task.clock());
  }

  @Override
  public BatchFiller filler(Committer committer) {
    Folders folders = task.folders();
    OpenFile.Opener opener =
        (first, name) ->
            new OpenFile(
                settings,
                first,
                name,
                folders.values(first.record(), first.row().value(), first.place()),
                folders.end(first.place()),
                rows.siblingKinds(),
                committer.queue(),
                task.budget());

    return new BatchFiller(
        settings, rows, folders, destination, badRecords, guard, opener, task.budget(), committer);
  }

  @Override
  public void close() {
    topicIds.close();
    destination.close();
    task.store().close();
  }
}
