package io.winnow.connect;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.winnow.connect.config.SinkSettings;
import io.winnow.connect.threads.TaskThreads;
import io.winnow.format.Documents;
import io.winnow.format.Fixtures;
import io.winnow.lake.Lander;
import io.winnow.lake.MemoryStore;
import io.winnow.lake.commit.CommitLogs;
import io.winnow.lake.iceberg.catalog.IcebergSettings;
import io.winnow.lake.iceberg.catalog.LoadedTable;
import io.winnow.lake.iceberg.upkeep.SnapshotExpiry;
import io.winnow.lake.merge.CompactionSettings;
import io.winnow.lake.origin.Partition;
import io.winnow.lake.store.NumberedLog;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.table.IcebergTable;
import io.winnow.lake.table.TableWriters;
import io.winnow.lake.upkeep.remove.Repair;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A task's partitions of a topic share their files and commits in an Iceberg table. */
class SharedCommitTest extends UpsertCase {
  private static final String BY_AGE = "rotate.max.age.ms=600000";

  private final List<String> calls = new CopyOnWriteArrayList<>();
  private final ObjectStore watched =
      MemoryStore.intercept(
          store,
          (method, arguments, real) -> {
            calls.add(method + " " + arguments[0]);
            return real.get();
          });
  private long ids;

  private void produceInEach(int partitions, int records) {
    for (int i = 0; i < partitions * records; i++)
      produce(i % partitions, null, null, json("{'id':" + ids++ + "}"));
  }

  private void expectEachOnce() {
    assertThat(IcebergReader.column(iceberg(), "id"))
        .containsExactlyInAnyOrderElementsOf(Lander.upTo(ids));
    assertThat(verify().problems()).isEmpty();
  }

  private static List<TopicPartition> partitions(int... numbers) {
    return IntStream.of(numbers).mapToObj(number -> new TopicPartition("events", number)).toList();
  }

  @ParameterizedTest
  @ValueSource(strings = {"table.mode=append", UPSERT})
  void aCommitOfManyPartitionsIsOneFileAndOneEntry(String mode) {
    worker = new FakeWorker(watched);
    produceInEach(120, 1);
    worker.start(ICEBERG, JSON, OFTEN, BY_AGE, BY_ID, mode, "iceberg.upkeep=off").drain();
    calls.clear();
    produceInEach(120, 2);
    worker.drain();
    assertThat(calls)
        .filteredOn(call -> call.matches("(putFile|startUpload) .*parquet"))
        .hasSize(1);
    assertThat(calls).filteredOn(call -> call.matches("create .*/(commits|log)/.*")).hasSize(1);
    assertThat(dataFiles(iceberg())).hasSize(2);
    assertThat(iceberg().properties().get("winnow.published.events")).hasSizeLessThan(4000);
    expectEachOnce();
  }

  @Test
  void partitionsThatAreFarApartInTimeDoNotEndEachOthersBatch() {
    worker.recordsPerPoll = 1;
    for (int i = 0; i < 10; i++)
      worker.produce(record(i % 2, i / 2, json("{'id':" + ids++ + "}"), i % 2 * 86_400_000L + i));
    land(JSON, "rotate.interval.ms=60000", "timestamp.extractor=Record", "iceberg.upkeep=off");

    assertThat(dataFiles(iceberg())).hasSize(1);
    expectEachOnce();
  }

  @Test
  void aRevocationOfSomePartitionsCommitsWhatAllHaveRead() {
    produceInEach(3, 2);
    worker.start(ICEBERG, JSON, OFTEN, BY_AGE).read();
    worker.revoke(partitions(1));
    assertThat(worker.metric("RecordsCommitted")).isEqualTo(6L);
    produceInEach(3, 1);
    worker.assign(partitions(1));
    worker.drain();
    expectEachOnce();
  }

  @Test
  void aTaskThatHasLostOnePartitionDropsItsWholeBatch() {
    produceInEach(2, 2);
    worker.start(ICEBERG, JSON, OFTEN, BY_AGE).read();
    CommitLogs.fenceOwners(List.of(CommitLogs.of(store, "topics/", new Partition("events", 1))));
    worker.drain();
    assertThat(worker.metric("Fences")).isEqualTo(1L);
    assertThat(worker.metric("RecordsCommitted")).isEqualTo(4L);
    expectEachOnce();
  }

  @Test
  void aLostFileLandsAgainForAllItsPartitions() {
    AtomicBoolean down = new AtomicBoolean();
    worker = new FakeWorker(withCatalogDownWhile(down));
    produceInEach(3, 1);
    worker.start(ICEBERG, JSON, OFTEN, "flush.size=3", BY_AGE, "iceberg.upkeep=off").drain();
    Set<ObjectStore.Item> published = Set.copyOf(store.list("topics/events/data/"));
    down.set(true);
    produceInEach(3, 1);
    worker.pollUntil(() -> worker.metric("RecordsCommitted").equals(6L));
    store.list("topics/events/data/").stream()
        .filter(file -> !published.contains(file))
        .forEach(file -> store.delete(file.key()));
    produceInEach(3, 1);
    worker.pollUntil(() -> worker.metric("RecordsCommitted").equals(9L));
    down.set(false);
    worker.drain();
    expectEachOnce();
  }

  @Test
  void anOffsetThatIsSetMovesOnlyItsPartition() {
    produceInEach(2, 2);
    land(JSON);
    CommitLogs.reset(store, "topics/", "sink", Map.of(new Partition("events", 1), 1L));
    worker.group.clear();
    land(JSON);
    assertThat(IcebergReader.column(iceberg(), "id")).containsExactlyInAnyOrder(0L, 1L, 2L, 3L, 3L);
    assertThat(verify().problems()).isEmpty();
  }

  /**
   * The update is in the log first. Its row is behind more commits of the same task than may wait.
   */
  @Test
  void anUpdateWaitsForARowThatComesLaterInTheSameLog() {
    worker.recordsPerPoll = 1;
    long early = time;
    time += 1000;
    produce(
        0,
        json("{'id':0}"),
        null,
        json("{'op':'u','source':{'ts_ms':99},'after':{'id':0,'n':2,'body':'" + UNSENT + "'}}"));
    time = early;
    for (int id = 9; id >= 0; id--)
      produce(
          1,
          json("{'id':" + id + "}"),
          null,
          json(
              "{'op':'c','source':{'ts_ms':"
                  + (10 - id)
                  + "},'after':{'id':"
                  + id
                  + ",'n':1,'body':'b'}}"));
    worker.start(UPSERT, JSON, OFTEN, "flush.size=2", "iceberg.max.unpublished.commits=1");
    worker.pollUntil(
        () -> worker.clock.addAndGet(100) > 0 && worker.metric("RecordsCommitted").equals(11L));
    worker.drain();
    assertThat(seenByEngines()).hasSize(10).contains("{'id':0,'n':2,'body':'b'}");
  }

  @ParameterizedTest
  @ValueSource(strings = {ICEBERG, UPSERT, "partitioner.class=hourly"})
  void anIdleTableWritesNothing(String kind) {
    List<Runnable> rounds = new ArrayList<>();
    worker = new FakeWorker(watched, settings -> new InlineThreads(rounds), new HashMap<>());
    time = worker.clock.get();
    produceInEach(3, 2);
    worker.start(
        kind,
        JSON,
        "compaction.enabled=true",
        "timestamp.extractor=Record",
        kind.equals(UPSERT) ? BY_ID : "name=sink");
    for (int minute = 0; minute < 600; minute++) {
      if (minute == 180) calls.clear();
      worker.clock.addAndGet(60_000);
      worker.poll();
      rounds.forEach(Runnable::run);
    }
    assertThat(cat()).hasSize(6);
    assertThat(calls)
        .isNotEmpty()
        .allMatch(call -> call.matches("(get|read|head|page|uploads) .*"));
  }

  /** Runs store work at once, and rounds when the test does. */
  private record InlineThreads(List<Runnable> rounds) implements TaskThreads {
    @Override
    public void execute(Runnable work) {
      work.run();
    }

    @Override
    public void repeat(Runnable round, long pauseMillis) {
      rounds.add(round);
    }

    @Override
    public void sleep(long millis) {}

    @Override
    public void await(BooleanSupplier condition, long millis) {}

    @Override
    public void close() {}
  }

  @Test
  void tasksCommitInTurnAndBeforeTheTableIsPublished() {
    List<SinkSettings> tasks =
        IntStream.range(0, 64)
            .mapToObj(
                task ->
                    new SinkSettings(
                        Fixtures.config(
                            ICEBERG, "tasks.max=64", SinkSettings.TASK_NUMBER + "=" + task)))
            .toList();
    for (int task = 1; task < tasks.size(); task++)
      assertThat(tasks.get(task).commitDelayMillis)
          .isBetween(
              tasks.get(task - 1).commitDelayMillis + 100, tasks.get(0).publishDelayMillis - 1000);
  }

  @Test
  void snapshotsOfTheLastHourStayHoweverManyTheyAre() {
    for (int i = 0; i < 4; i++) {
      produceInEach(1, 1);
      land(JSON);
    }
    LoadedTable table = ((IcebergTable) opened()).load();
    assertThat(
            SnapshotExpiry.run(
                table,
                "topics/events/",
                new IcebergSettings(Map.of("iceberg.snapshots.kept", "1"))))
        .isZero();
    assertThat(SnapshotExpiry.run(table, "topics/events/", KEEP_ONE_SNAPSHOT)).isEqualTo(3);
    expectEachOnce();
  }

  /**
   * Version 0.3.0 has published the first three records, and committed six more during an outage of
   * the catalog.
   */
  @ParameterizedTest
  @ValueSource(strings = {"append", "upsert"})
  void aTableOfVersion3WithUnpublishedCommitsCarriesOn(String mode) {
    restore("format-3-unpublished-" + mode);
    assertThat(IcebergReader.column(iceberg(), "id")).hasSize(3);
    assertThat(verify().problems()).isEmpty();
    produceInEach(3, 4);
    worker.start(ICEBERG, JSON, OFTEN, BY_ID, "table.mode=" + mode).drain();
    assertThat(worker.metric("RecordsCommitted")).isEqualTo(3L);
    expectEachOnce();
  }

  @Test
  void thePublishingTaskMakesOlderWorkersHandTheirPartitionsOver() {
    restore("format-3-unpublished-upsert");
    produceInEach(3, 3);
    worker.start(partitions(0), JSON, OFTEN, BY_ID, UPSERT);
    worker.pollUntil(worker.paused::isEmpty);
    // Version 0.3.0 reads entries up to version 3.
    for (int partition = 0; partition < 3; partition++) {
      String sealed =
          new NumberedLog(store, "topics/_winnow/log/events/" + partition + "/").newest().text();
      assertThatThrownBy(() -> Documents.read("the entry", sealed, 3))
          .hasMessageContaining("upgrade Winnow");
    }
  }

  /**
   * Three partitions have shared four commits. In the appended table, a merge has joined the
   * origins.
   */
  @ParameterizedTest
  @ValueSource(strings = {"append", "upsert"})
  void aTableOfVersion4OpensWholeAndGoesOn(String mode) {
    restore("format-4-shared-" + mode);
    ids = 12;
    expectEachOnce();
    ids = 0;
    produceInEach(3, 5);
    worker.start(ICEBERG, JSON, OFTEN, BY_ID, "table.mode=" + mode).drain();
    assertThat(worker.metric("RecordsCommitted")).isEqualTo(3L);
    expectEachOnce();
  }

  @Test
  void aCommandPublishesATableOfVersion3WithoutMovingItsLogs() {
    restore("format-3-unpublished-append");
    new TableWriters(opened()).publishAllCommits();
    ids = 9;
    expectEachOnce();
    assertThat(store.list("topics/_winnow/commits/")).isEmpty();
  }

  @Test
  void partitionsWhoseTopicsLogIsGoneDoNotRestartFromTheirSealedLogs() {
    produceInEach(2, 2);
    land(JSON);
    store.list("topics/_winnow/commits/").forEach(item -> store.delete(item.key()));
    assertThatThrownBy(() -> land(JSON)).hasMessageContaining("its commit log is gone");
    worker.close();
    new Repair(opened(), false, CompactionSettings.of(Map.of())).run(false);
    produceInEach(2, 1);
    worker.group.clear();
    land(JSON);
    expectEachOnce();
  }
}
