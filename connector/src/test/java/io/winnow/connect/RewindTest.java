package io.winnow.connect;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.winnow.format.Fixtures;
import io.winnow.format.query.QueryParser;
import io.winnow.lake.Lander;
import io.winnow.lake.MemoryStore;
import io.winnow.lake.change.RemovalReport;
import io.winnow.lake.commit.CommitLogs;
import io.winnow.lake.merge.CompactionSettings;
import io.winnow.lake.origin.Partition;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.table.Table;
import io.winnow.lake.upkeep.remove.DeleteRows;
import io.winnow.lake.upkeep.remove.Rewind;
import io.winnow.lake.upkeep.remove.RewoundCopies;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.commons.lang3.ArrayUtils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RewindTest extends IcebergCase {
  private RemovalReport removal;

  private Map<Partition, Long> rewind(
      ObjectStore through, long time, boolean dryRun, boolean landsDeleted) {
    Table opened = Lander.opened(through);
    removal = new RemovalReport(dryRun, line -> {});
    return new Rewind(opened, time, landsDeleted, CompactionSettings.of(Map.of()), removal).run();
  }

  private Map<Partition, Long> rewind(long time) {
    return rewind(store, time, false, false);
  }

  /** Lands records in two partitions, and returns a time after their commits. */
  private long land(int from, int to, String... settings) {
    IntStream.range(from, to).forEach(id -> worker.produce(numbered(id % 2, id / 2, id)));
    worker.start(ArrayUtils.addAll(new String[] {BYTES, OFTEN, "flush.size=2"}, settings)).drain();
    worker.close();
    return worker.clock.addAndGet(1000);
  }

  private void expectEachOnce(int records) {
    assertThat(Lander.ids(opened())).isEqualTo(Lander.upTo(records));
    assertThat(verify().problems()).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(strings = {"table.format=folders", ICEBERG})
  void aBadDeployIsTakenOutOfMergedFilesAndLandsAgain(String format) {
    String[] good = {format, "partitioner.class=header", "partition.field.name=none"};
    long deploy = land(0, 8, good);
    land(8, 14, ArrayUtils.add(good, "columns.exclude=kind"));
    if (format.equals(ICEBERG)) compact(() -> {});
    else Lander.compact(table);
    assertThat(opened().files()).hasSize(1);

    Map<Partition, Long> expected =
        Map.of(new Partition("events", 0), 4L, new Partition("events", 1), 4L);
    List<ObjectStore.Item> before = store.list("");
    assertThat(rewind(store, deploy, true, false)).isEqualTo(expected);
    assertThat(removal.rows()).isEqualTo(6);
    assertThat(store.list("")).isEqualTo(before);

    assertThat(rewind(deploy)).isEqualTo(expected);
    assertThat(removal.rows()).isEqualTo(6);
    expectEachOnce(8);
    assertThat(
            Fixtures.read(store.get(store.list(RewoundCopies.folderOf(table.path())).get(0).key())))
        .hasSize(14);
    land(14, 16, good);
    expectEachOnce(16);
    assertThat(cat()).allMatch(row -> ((Map<?, ?>) row).get("kind") != null);
  }

  @Test
  void aReplayThatDoubledRecordsIsTakenBack() {
    long replay = land(0, 8);
    CommitLogs.reset(store, "topics/", "sink", Map.of(Lander.PARTITION, 0L));
    land(8, 10);
    assertThat(Lander.ids(table)).hasSize(14);
    rewind(replay);
    land(10, 12);
    expectEachOnce(12);
  }

  @Test
  void recordsThatWereAllRejectedLandAfterAll() {
    long deploy = land(0, 4);
    land(4, 8, "errors.tolerance=all", "partitioner.class=field", "partition.field.name=misspelt");
    rewind(deploy);
    land(8, 10);
    expectEachOnce(10);
  }

  @Test
  void siblingsAndEveryTableOfTheLogGoToo() {
    long deploy = land(0, 4, "store.kafka.keys=true");
    List<String> before = files();
    worker.produce(
        numbered(0, 2, 4)
            .newRecord("other", 0, null, new byte[1], null, numbered(0, 2, 4).value(), 0L));
    land(5, 8, "store.kafka.keys=true", "transforms=route");
    assertThat(files()).anyMatch(key -> key.startsWith("other/"));
    rewind(deploy);
    assertThat(files()).isEqualTo(before);
  }

  @Test
  void itIsRefusedWhereKafkaHasLostTheRecords() {
    long deploy = land(0, 4);
    land(4, 8);
    worker.forgetBefore(EVENTS, 3);
    land(8, 10);
    assertThatThrownBy(() -> rewind(deploy)).hasMessageContaining("Kafka no longer has offset 2");
    land(10, 12);
    expectEachOnce(12);
  }

  @Test
  void deletedRowsLandAgainOnlyOnRequest() {
    long deploy = land(0, 4);
    land(4, 8);
    Runnable delete =
        () ->
            new DeleteRows(
                    table,
                    QueryParser.filter("id = 5"),
                    CompactionSettings.of(Map.of()),
                    new RemovalReport(false, line -> {}))
                .run();
    delete.run();
    assertThatThrownBy(() -> rewind(deploy)).hasMessageContaining("--land-deleted");
    rewind(store, deploy, false, true);
    land(8, 10);
    expectEachOnce(10);
  }

  @Test
  void aDeleteAlsoRemovesTheCopiesThatHoldItsRows() {
    long deploy = land(0, 4);
    land(4, 8);
    rewind(deploy);
    new DeleteRows(
            table,
            QueryParser.filter("id = 5"),
            CompactionSettings.of(Map.of()),
            new RemovalReport(false, line -> {}))
        .run();
    assertThat(store.list(RewoundCopies.folderOf(table.path())))
        .singleElement()
        .asString()
        .contains("partition=0");
  }

  @Test
  void oneThatWasCutShortHoldsEverythingUntilItIsRunAgain() {
    long deploy = land(0, 4);
    land(4, 8);
    ObjectStore failing =
        MemoryStore.intercept(
            store,
            (method, arguments, real) -> {
              if (method.equals("delete") && arguments[0].toString().endsWith(".parquet"))
                throw new IllegalStateException("cut");
              return real.get();
            });
    assertThatThrownBy(() -> rewind(failing, deploy, false, false)).hasMessage("cut");
    String advice = "winnow rewind TABLE --to " + Instant.ofEpochMilli(deploy);
    assertThat(verify().problems()).isNotEmpty().allMatch(problem -> problem.contains(advice));
    assertThatThrownBy(() -> rewind(0)).hasMessageContaining(advice);
    assertThatThrownBy(
            () ->
                new DeleteRows(
                        table,
                        QueryParser.filter("id = 5"),
                        CompactionSettings.of(Map.of()),
                        new RemovalReport(false, line -> {}))
                    .run())
        .hasMessageContaining("being rewound");
    worker.start(BYTES);
    worker.pollUntil(() -> worker.clock.addAndGet(1000) > 0 && (Long) worker.metric("Fences") > 2);
    rewind(deploy);
    worker.pollUntil(() -> worker.clock.addAndGet(600_000) > 0 && Lander.ids(table).size() == 8);
    expectEachOnce(8);
  }
}
