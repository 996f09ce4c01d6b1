package io.winnow.connect.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import io.winnow.connect.FakeWorker;
import io.winnow.connect.SinkCase;
import io.winnow.connect.threads.TaskThreads;
import io.winnow.format.Fixtures;
import io.winnow.lake.Lander;
import io.winnow.lake.MemoryStore;
import io.winnow.lake.iceberg.catalog.OtherEngine;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.table.FolderTable;
import io.winnow.lake.table.Table;
import io.winnow.lake.upkeep.verify.Verifier;
import java.io.IOException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.stream.LongStream;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.exceptions.CommitStateUnknownException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.connect.errors.ConnectException;

/**
 * One schedule of real tasks that publish to an Iceberg table, compact it and expire its snapshots,
 * beside an engine that deletes rows and a reader. In some, the table begins as folders, and a task
 * that still writes those runs on.
 */
public final class IcebergSimulation {
  private static final int RECORDS = 10;
  private static final String FOLDER = "topics/events/";
  private static final List<TopicPartition> PARTITIONS =
      List.of(new TopicPartition("events", 0), new TopicPartition("events", 1));

  private final MemoryStore store;
  private final Scheduler scheduler;
  private final Random random;
  private final boolean beginsAsFolders;
  private final Map<TopicPartition, Long> group = new HashMap<>();

  /** The greatest offsets that tasks of the Iceberg table have given to Connect. */
  private final Map<TopicPartition, Long> reported = new HashMap<>();

  private final Set<Long> deleted = new HashSet<>();

  private IcebergSimulation(int seed, int crashAt) {
    store = new MemoryStore(seed % 2 == 0);
    scheduler = new Scheduler(seed, crashAt, store);
    random = scheduler.random;
    beginsAsFolders = seed % 3 == 0;
    scheduler.favour(
        List.of(
                "^(create|get) .*/metadata/v",
                "^(complete|startUpload) ",
                "^(get|put) .*/(log|published)/",
                "^create .*/(log|compaction)/")
            .get(random.nextInt(4)));
  }

  /** Returns the number of store calls, or throws AssertionError. */
  public static int run(int seed, int crashAt) {
    try {
      return new IcebergSimulation(seed, crashAt).play();
    } catch (AssertionError | RuntimeException e) {
      throw new AssertionError("seed " + seed + ", crash at " + crashAt + ": " + e.getMessage(), e);
    }
  }

  private int play() {
    for (int i = 0; i < 3; i++) {
      int number = i;
      Scheduler.Program program = scheduler.new Program();
      program.spawn(
          i == 0 ? 0 : (beginsAsFolders ? 60 : 0) + i * random.nextInt(100),
          () -> task(program, number, number > 0 || !beginsAsFolders));
    }
    scheduler.command(
        0,
        unused -> {
          for (int i = 0; i < 25; i++) {
            scheduler.sleep(random.nextInt(80));
            read();
            if (random.nextInt(8) == 0) changeAsAnEngine();
          }
        });
    scheduler.run();
    finish();
    return scheduler.calls;
  }

  private Table opened() {
    return Lander.opened(store);
  }

  private void read() {
    Table table = opened();
    if (table instanceof FolderTable) return;
    List<Long> seen = Lander.ids(table);
    assertThat(seen).as("what a reader sees").doesNotHaveDuplicates().noneMatch(deleted::contains);
    reported.forEach(
        (partition, next) ->
            assertThat(LongStream.range(0, next).map(offset -> id(partition, offset)))
                .as("what a reader misses")
                .filteredOn(id -> !seen.contains(id) && !deleted.contains(id))
                .isEmpty());
  }

  private void changeAsAnEngine() {
    List<ObjectStore.Item> files = opened() instanceof FolderTable ? List.of() : opened().files();
    if (files.isEmpty()) return;
    BaseTable engine = OtherEngine.table(store, FOLDER);
    String key = files.get(random.nextInt(files.size())).key();
    OtherEngine.deleteFirstRow(engine, store.url(key), PartitionSpec.unpartitioned(), null);
    deleted.add((Long) ((Map<?, ?>) Fixtures.read(store.get(key)).get(0)).get("id"));
    if (random.nextBoolean()) engine.expireSnapshots().expireOlderThan(Long.MAX_VALUE).commit();
  }

  private static long id(TopicPartition partition, long offset) {
    return offset * PARTITIONS.size() + partition.partition();
  }

  private FakeWorker worker(
      ObjectStore own, TaskThreads threads, Map<TopicPartition, Long> offsets) {
    FakeWorker worker = new FakeWorker(own, settings -> threads, offsets);
    for (TopicPartition partition : PARTITIONS)
      for (int offset = 0; offset < RECORDS; offset++)
        worker.produce(SinkCase.numbered(partition.partition(), offset, id(partition, offset)));
    return worker;
  }

  private String[] settings(int task, boolean iceberg) {
    String[] common = {
      SinkCase.BYTES,
      "winnow.task.number=" + task,
      "parquet.codec=none",
      "commit.log.kept.entries=0",
      "flush.size=" + (1 + random.nextInt(3)),
      "compaction.enabled=true",
      "compaction.interval.ms=100",
      "compaction.mode=copy",
      "compaction.max.bytes.per.second=" + Integer.MAX_VALUE
    };
    return !iceberg
        ? common
        : ArrayUtils.addAll(
            common,
            "table.format=iceberg",
            "iceberg.upkeep=on",
            "iceberg.snapshots.kept=1",
            "rotate.max.age.ms=600000",
            "iceberg.control.commit.interval-ms=1000",
            "iceberg.tables.auto-create-props.write.metadata.previous-versions-max=1");
  }

  /**
   * Besides the store's faults, a commit fails as a catalog's does: with no word of whether it has
   * landed.
   */
  private ObjectStore withCatalogFaults(ObjectStore own) {
    return MemoryStore.intercept(
        own,
        (method, arguments, real) -> {
          boolean fails =
              method.equals("create")
                  && arguments[0].toString().endsWith(".metadata.json")
                  && random.nextInt(8) == 0;
          try {
            Object result = !fails || random.nextBoolean() ? real.get() : null;
            if (fails) throw new CommitStateUnknownException(new IOException("no answer"));
            return result;
          } catch (CancellationException e) {
            // As in a real worker. Iceberg would otherwise sleep and try again.
            Thread.currentThread().interrupt();
            throw e;
          }
        });
  }

  private void task(Scheduler.Program program, int number, boolean iceberg) {
    Map<TopicPartition, Long> own = new HashMap<>(group);
    try (FakeWorker worker =
        worker(withCatalogFaults(program.store), new ScheduledThreads(scheduler, program), own)) {
      worker.recordsPerPoll = 1 + random.nextInt(2);
      worker.start(settings(number, iceberg));
      for (int polls = 20 + random.nextInt(40); polls > 0 && !program.isDead(); polls--) {
        worker.clock.addAndGet(random.nextInt(3) == 0 ? 30_000 : 0);
        worker.poll();
        worker.commitOffsets();
        TopicPartition partition = PARTITIONS.get(random.nextInt(PARTITIONS.size()));
        if (!worker.has(partition) && random.nextInt(4) == 0) worker.assign(List.of(partition));
        else if (worker.has(partition) && random.nextInt(15) == 0)
          worker.revoke(List.of(partition));
        own.forEach((key, offset) -> group.merge(key, offset, Math::max));
        if (iceberg) own.forEach((key, offset) -> reported.merge(key, offset, Math::max));
        scheduler.sleep(1 + random.nextInt(30));
      }
    } catch (ConnectException e) {
      if (ExceptionUtils.indexOfType(e, CancellationException.class) < 0
          && (iceberg || !e.getMessage().contains("cannot become a table of folders"))) throw e;
    }
  }

  /** A last task, which nothing disturbs, lands the rest. */
  private void finish() {
    read();
    Scheduler calm = new Scheduler(0, -1, store);
    Scheduler.Program program = calm.new Program();
    program.spawn(
        0,
        () -> {
          try (FakeWorker last = worker(store, new ScheduledThreads(calm, program), group)) {
            last.start(
                ArrayUtils.addAll(settings(9, true), "flush.size=100", "compaction.enabled=false"));
            for (int polls = 0; polls < 10; polls++) {
              last.clock.addAndGet(600_000);
              last.poll();
              last.commitOffsets();
              calm.sleep(100);
            }
          }
        });
    calm.run();
    assertThat(group.values())
        .as("the consumer group's offsets")
        .containsExactly((long) RECORDS, (long) RECORDS);
    assertThat(Lander.ids(opened()))
        .as("the table")
        .isEqualTo(
            Lander.upTo((long) RECORDS * PARTITIONS.size()).stream()
                .filter(id -> !deleted.contains(id))
                .toList());
    assertThat(new Verifier(opened(), 0L).run().problems()).isEmpty();
  }
}
