package io.winnow.connect.simulation;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.winnow.connect.FakeWorker;
import io.winnow.connect.SinkCase;
import io.winnow.connect.threads.TaskThreads;
import io.winnow.format.Fixtures;
import io.winnow.lake.Lander;
import io.winnow.lake.MemoryStore;
import io.winnow.lake.change.RemovalReport;
import io.winnow.lake.iceberg.catalog.IcebergCatalog;
import io.winnow.lake.iceberg.catalog.IcebergSettings;
import io.winnow.lake.iceberg.catalog.OtherEngine;
import io.winnow.lake.iceberg.catalog.TableName;
import io.winnow.lake.iceberg.upkeep.OrphanFiles;
import io.winnow.lake.merge.CompactionSettings;
import io.winnow.lake.origin.FileName;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.table.FolderTable;
import io.winnow.lake.table.IcebergTable;
import io.winnow.lake.table.Table;
import io.winnow.lake.upkeep.remove.Rewind;
import io.winnow.lake.upkeep.verify.Verifier;
import java.time.Instant;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CancellationException;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.PartitionSpec;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.connect.errors.ConnectException;

/**
 * One schedule of real tasks that publish to an Iceberg table, compact it and expire its snapshots,
 * beside a reader and an engine that deletes rows, rolls the table back or removes orphans. In
 * some, the table is in a catalog. In some, it begins as folders, and a task that still writes
 * those runs on.
 */
public final class IcebergSimulation {

  private static final String FOLDER = SimulatedCatalog.FOLDER;

  private enum Engine {
    DELETES_ROWS,
    ROLLS_BACK,
    REMOVES_ORPHANS
  }

  /**
   * One seed in thirteen has sixteen tasks, each with a few of the partitions and some of its
   * neighbour's.
   */
  private final int tasks;

  private final List<TopicPartition> partitions;
  private final int records;

  /** With a small limit, merges join origins. */
  private final int maxOrigins;

  private final MemoryStore store;
  private final Engine engine;
  private final SimulatedCatalog catalog;
  private final Set<String> happened = new TreeSet<>();
  private final Scheduler scheduler;
  private final Random random;
  private final boolean beginsAsFolders;

  /** No file is put whole, those of one or two records are, or all are. */
  private final int wholeFileBytes;

  private final Map<TopicPartition, Long> group = new HashMap<>();

  /** The greatest offsets that tasks of the Iceberg table have given to Connect. */
  private final Map<TopicPartition, Long> reported = new HashMap<>();

  private final Set<Long> deleted = new HashSet<>();
  private final Set<String> removed = new HashSet<>();
  private final Set<String> seenByAPublisher = new HashSet<>();

  private IcebergSimulation(int seed, int crashAt) {
    store = new MemoryStore(seed % 2 == 0);
    scheduler = new Scheduler(seed, crashAt, store);
    random = scheduler.random;
    tasks = seed % 13 == 12 ? 16 : 3;
    partitions =
        IntStream.range(0, tasks == 3 ? 2 + seed / 13 % 2 : tasks)
            .mapToObj(number -> new TopicPartition("events", number))
            .toList();
    records = tasks == 3 ? 10 : 3;
    maxOrigins = seed % 4 == 1 ? 3 : 1000;
    beginsAsFolders = seed % 3 == 0;
    catalog = new SimulatedCatalog(seed % 5 >= 3);
    wholeFileBytes = seed % 11 < 3 ? 0 : seed % 11 < 5 ? 250 : 1 << 20;
    engine =
        seed % 7 < 3
            ? Engine.DELETES_ROWS
            : seed % 7 < 5 ? Engine.REMOVES_ORPHANS : Engine.ROLLS_BACK;
    scheduler.favour(
        List.of(
                "^(create|get) (.*/metadata/v|catalog/)",
                "^(complete|startUpload|putFile) ",
                "^(get|put) .*/(commits|published)/",
                "^create .*/(log|commits|compaction)/")
            .get(random.nextInt(4)));
  }

  /** Returns the kinds of trouble that have had an effect, or throws AssertionError. */
  public static Set<String> run(int seed, int crashAt) {
    try {
      return new IcebergSimulation(seed, crashAt).play();
    } catch (AssertionError | RuntimeException e) {
      throw new AssertionError("seed " + seed + ", crash at " + crashAt + ": " + e.getMessage(), e);
    }
  }

  private Set<String> play() {
    for (int i = 0; i < tasks; i++) {
      int number = i;
      Scheduler.Program program = scheduler.new Program();
      program.spawn(
          i == 0 ? 0 : (beginsAsFolders ? 60 : 0) + Math.min(i, 3) * random.nextInt(100),
          () -> task(program, number, number > 0 || !beginsAsFolders));
    }
    scheduler.command(
        0,
        unused -> {
          for (int i = 0; i < 25; i++) {
            scheduler.sleep(random.nextInt(80));
            read();
            if (random.nextInt(engine == Engine.REMOVES_ORPHANS ? 3 : 8) == 0
                && opened() instanceof IcebergTable) changeAsAnEngine();
          }
        });
    scheduler.run();
    finish();
    return happened;
  }

  private Table opened() {
    return catalog.open(store);
  }

  private void read() {
    Table table = opened();
    if (table instanceof FolderTable) return;
    // A file can go just after a publisher has seen it. Every query then fails, and none is wrong.
    if (!table.snapshot().missingFiles().isEmpty()) {
      assertThat(table.snapshot().missingFiles())
          .as("files that the table has lost")
          .isSubsetOf(removed);
      assertThat(table.snapshot().missingFiles())
          .as("files that were published although they had gone")
          .isSubsetOf(seenByAPublisher);
      return;
    }
    List<Long> seen = Lander.ids(table);
    assertThat(seen).as("what a reader sees twice").doesNotHaveDuplicates();
    assertThat(seen).as("deleted rows that came back").noneMatch(deleted::contains);
    if (happened.contains("rollback")) return;
    reported.forEach(
        (partition, next) ->
            assertThat(LongStream.range(0, next).map(offset -> id(partition, offset)))
                .as("what a reader misses")
                .filteredOn(id -> !seen.contains(id) && !deleted.contains(id))
                .isEmpty());
  }

  private void changeAsAnEngine() {
    BaseTable table = OtherEngine.table(store, FOLDER);
    switch (engine) {
      case DELETES_ROWS -> {
        deleteARow(table);
        sweep();
      }
      case ROLLS_BACK -> {
        Long parent = table.currentSnapshot() == null ? null : table.currentSnapshot().parentId();
        if (parent == null || table.snapshot(parent) == null) return;
        OtherEngine.rollBack(table, parent);
        happened.add("rollback");
      }
      // Only files that wait to be published can be days old.
      case REMOVES_ORPHANS ->
          removed.addAll(
              OtherEngine.removeOrphans(
                  table, key -> !FileName.isCompacted(key) && !key.contains("/_adopted/")));
    }
  }

  /** As winnow delete does, whatever the age of the files. */
  private void sweep() {
    if (new OrphanFiles(
            new IcebergCatalog(new IcebergSettings(catalog.config()), store),
            new TableName(catalog.isExternal() ? "lake.events" : "", FOLDER))
        .sweep(Long.MAX_VALUE, file -> false).stream()
            .anyMatch(
                key -> FileName.of(key).filter(FileName::wasFinishedBeforeItsCommit).isPresent()))
      happened.add("swept file");
  }

  private void deleteARow(BaseTable table) {
    List<ObjectStore.Item> files = opened().files();
    if (files.isEmpty()) return;
    String key = files.get(random.nextInt(files.size())).key();
    OtherEngine.deleteFirstRow(table, store.url(key), PartitionSpec.unpartitioned(), null);
    deleted.add((Long) ((Map<?, ?>) Fixtures.read(store.get(key)).get(0)).get("id"));
    happened.add("deleted row");
    if (random.nextBoolean()) table.expireSnapshots().expireOlderThan(Long.MAX_VALUE).commit();
  }

  private long id(TopicPartition partition, long offset) {
    return offset * partitions.size() + partition.partition();
  }

  private FakeWorker worker(
      ObjectStore own, TaskThreads threads, Map<TopicPartition, Long> offsets) {
    FakeWorker worker = new FakeWorker(own, settings -> threads, offsets);
    for (TopicPartition partition : partitions)
      for (int offset = 0; offset < records; offset++)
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
      "compaction.max.origins=" + maxOrigins,
      "compaction.max.bytes.per.second=" + Integer.MAX_VALUE
    };
    return !iceberg
        ? common
        : ArrayUtils.addAll(
            common,
            "table.format=iceberg",
            "iceberg.upkeep=on",
            "s3.single.put.bytes=" + wholeFileBytes,
            catalog.setting(),
            "iceberg.namespace=lake",
            "iceberg.snapshots.kept=" + (engine == Engine.ROLLS_BACK ? 3 : 1),
            "iceberg.snapshots.min.age.ms=0",
            "rotate.max.age.ms=600000",
            "iceberg.control.commit.interval-ms=1000",
            "iceberg.tables.auto-create-props.write.metadata.previous-versions-max=1");
  }

  /** Adds the catalog's faults, and notes which files a publisher has seen or reported as lost. */
  private ObjectStore withCatalogFaults(ObjectStore own) {
    ObjectStore watched =
        MemoryStore.intercept(
            own,
            (method, arguments, real) -> {
              Object result = real.get();
              if (method.equals("head") && result != null)
                seenByAPublisher.add(arguments[0].toString());
              if (method.equals("create")
                  && new String((byte[]) arguments[1], UTF_8).contains("\"kind\":\"rewind\""))
                happened.add("lost file");
              return result;
            });
    return catalog.withFaults(watched, random, () -> happened.add("false conflict"));
  }

  private void task(Scheduler.Program program, int number, boolean iceberg) {
    Map<TopicPartition, Long> own = new HashMap<>(group);
    try (FakeWorker worker =
        worker(withCatalogFaults(program.store), new ScheduledThreads(scheduler, program), own)) {
      worker.recordsPerPoll = 1 + random.nextInt(2);
      List<TopicPartition> given =
          tasks == 3
              ? partitions
              : List.of(partitions.get(number), partitions.get((number + 1) % tasks));
      worker.start(given, settings(number, iceberg));
      for (int polls = 20 + random.nextInt(40); polls > 0 && !program.isDead(); polls--) {
        WorkerSteps.pollAndRebalance(worker, given, 15, random);
        own.forEach((key, offset) -> group.merge(key, offset, Math::max));
        if (iceberg) own.forEach((key, offset) -> reported.merge(key, offset, Math::max));
        scheduler.sleep(1 + random.nextInt(30));
      }
    } catch (ConnectException e) {
      if (ExceptionUtils.indexOfType(e, CancellationException.class) < 0
          && (iceberg || !e.getMessage().contains("cannot become a table of folders"))) throw e;
    }
  }

  /**
   * A last task, which nothing disturbs, lands the rest. After a loss, an operator does as verify
   * says.
   */
  private void finish() {
    read();
    landTheRest();
    if (engine == Engine.DELETES_ROWS) sweep();
    if (engine != Engine.REMOVES_ORPHANS)
      assertThat(happened).as("files taken for lost").doesNotContain("lost file");
    Verifier.Report report = new Verifier(opened(), 0L).run();
    if (!report.remedies().isEmpty()
        && (happened.contains("rollback") || !opened().snapshot().missingFiles().isEmpty())) {
      long time =
          Instant.parse(StringUtils.substringAfter(report.remedies().get(0), "--to "))
              .toEpochMilli();
      new Rewind(
              opened(),
              time,
              false,
              CompactionSettings.of(Map.of()),
              new RemovalReport(false, line -> {}))
          .run();
      happened.add("rewind");
      landTheRest();
    }
    assertThat(group.values())
        .as("the consumer group's offsets")
        .hasSameSizeAs(partitions)
        .containsOnly((long) records);
    List<Long> ids = Lander.ids(opened());
    assertThat(ids).as("what a reader sees twice").doesNotHaveDuplicates();
    assertThat(ids).as("deleted rows that came back").noneMatch(deleted::contains);
    assertThat(Lander.upTo((long) records * partitions.size()))
        .as("what the table has lost")
        .filteredOn(id -> !ids.contains(id) && !deleted.contains(id))
        .isEmpty();
    assertThat(new Verifier(opened(), 0L).run().problems()).as("what verify says").isEmpty();
  }

  private void landTheRest() {
    WorkerSteps.runUndisturbed(
        store,
        engine == Engine.REMOVES_ORPHANS ? 20 : 10,
        threads -> worker(store, threads, group),
        () -> ArrayUtils.addAll(settings(9, true), "flush.size=100", "compaction.enabled=false"));
  }
}
