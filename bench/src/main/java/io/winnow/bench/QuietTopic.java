package io.winnow.bench;

import io.winnow.connect.FakeWorker;
import io.winnow.connect.config.SinkSettings;
import io.winnow.format.schema.Types;
import io.winnow.lake.store.ObjectStore;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.record.TimestampType;
import org.apache.kafka.connect.sink.SinkRecord;

/**
 * Real tasks that land a topic of flat records in an Iceberg table, on a simulated clock that
 * advances a second at a time.
 */
final class QuietTopic implements AutoCloseable {
  static final String NAME = "events";

  /** Each partition gets one record in this time. */
  static final int SECONDS_BETWEEN_RECORDS = 10;

  private final DataSet data;
  private final int partitions;
  private final List<FakeWorker> workers = new ArrayList<>();
  private final List<SteppedThreads> threads = new ArrayList<>();
  private final Map<TopicPartition, Long> group = new HashMap<>();
  private final long[] ends;
  private long seconds;

  QuietTopic(
      ObjectStore store, DataSet data, int partitions, int tasks, Map<String, String> settings) {
    this.data = data;
    this.partitions = partitions;
    ends = new long[partitions];
    for (int task = 0; task < tasks; task++) {
      FakeWorker worker =
          new FakeWorker(
              store,
              given -> {
                threads.add(new SteppedThreads(given));
                return Types.last(threads);
              },
              group);
      List<TopicPartition> own = new ArrayList<>();
      for (int number = 0; number < partitions; number++) {
        // The task with partition 0 asks Kafka about all partitions, for the watermark.
        if (task == 0 || number % tasks == task) worker.create(new TopicPartition(NAME, number));
        if (number % tasks == task) own.add(new TopicPartition(NAME, number));
      }
      Map<String, String> config =
          new HashMap<>(
              Map.of(
                  "table.format",
                  "iceberg",
                  "value.schema",
                  data.schema().toString(),
                  "tasks.max",
                  Integer.toString(tasks),
                  SinkSettings.TASK_NUMBER,
                  Integer.toString(task)));
      config.putAll(settings);
      workers.add(
          worker.start(
              own, config.entrySet().stream().map(Object::toString).toArray(String[]::new)));
      awaitStore(task);
    }
  }

  private void awaitStore(int task) {
    SteppedThreads own = threads.get(task);
    own.await(() -> !own.isBusy(), 600_000);
  }

  long records() {
    return LongStream.of(ends).sum();
  }

  /** Lets time pass, with or without new records. */
  void run(long duration, boolean hasRecords) {
    for (long end = seconds + duration; seconds < end; seconds++) {
      workers.forEach(worker -> worker.clock.addAndGet(1000));
      if (hasRecords)
        for (int partition = (int) (seconds % SECONDS_BETWEEN_RECORDS);
            partition < partitions;
            partition += SECONDS_BETWEEN_RECORDS) produce(partition);
      for (int task = 0; task < workers.size(); task++) {
        workers.get(task).poll();
        awaitStore(task);
        threads.get(task).runRounds();
      }
    }
  }

  private void produce(int partition) {
    long offset = ends[partition]++;
    FakeWorker owner = workers.get(partition % workers.size());
    SinkRecord record =
        new SinkRecord(
            NAME,
            partition,
            null,
            null,
            null,
            data.records().get((int) ((offset * partitions + partition) % data.records().size())),
            offset,
            owner.clock.get(),
            TimestampType.CREATE_TIME);
    for (FakeWorker worker : new HashSet<>(List.of(owner, workers.get(0)))) {
      worker.produce(record);
      worker.forgetBefore(new TopicPartition(NAME, partition), offset - 200);
    }
  }

  /** Lets the tasks finish, and throws unless every record has been published. */
  void drain() {
    run(900, false);
    workers.forEach(FakeWorker::commitOffsets);
    if (group.values().stream().mapToLong(Long::longValue).sum() != records())
      throw new IllegalStateException("the table has fallen behind its topic");
  }

  @Override
  public void close() {
    workers.forEach(FakeWorker::close);
  }
}
