package io.winnow.connect;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.winnow.format.query.QueryParser;
import io.winnow.lake.Lander;
import io.winnow.lake.MemoryStore;
import io.winnow.lake.TestCatalog;
import io.winnow.lake.change.RemovalReport;
import io.winnow.lake.commit.CommitLogs;
import io.winnow.lake.commit.PublishProgress;
import io.winnow.lake.commit.PublishReceipt;
import io.winnow.lake.iceberg.catalog.IcebergCatalog;
import io.winnow.lake.iceberg.catalog.IcebergSettings;
import io.winnow.lake.iceberg.catalog.OtherEngine;
import io.winnow.lake.iceberg.catalog.StoreIO;
import io.winnow.lake.iceberg.publish.Publisher;
import io.winnow.lake.iceberg.upsert.UpsertAppliers;
import io.winnow.lake.merge.CompactionSettings;
import io.winnow.lake.origin.Partition;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.table.Table;
import io.winnow.lake.table.TableOpener;
import io.winnow.lake.upkeep.remove.DeleteRows;
import io.winnow.lake.upkeep.remove.Repair;
import io.winnow.lake.upkeep.remove.Rewind;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.exceptions.ServiceUnavailableException;
import org.apache.iceberg.expressions.Expressions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What engines and catalogs do to an Iceberg table beside Winnow. */
class EngineChangesTest extends IcebergCase {
  private static final CompactionSettings SETTINGS = CompactionSettings.of(Map.of());

  private final AtomicBoolean down = new AtomicBoolean();

  private long landUpTo(int from, int to, String... settings) {
    produce(from, to);
    land(ArrayUtils.addAll(new String[] {BYTES, "flush.size=2"}, settings));
    return worker.clock.addAndGet(1000);
  }

  private Map<Partition, Long> rewind(long time) {
    return new Rewind(opened(), time, false, SETTINGS, new RemovalReport(false, line -> {})).run();
  }

  private void delete(Table from, String where) {
    new DeleteRows(from, QueryParser.filter(where), SETTINGS, new RemovalReport(false, line -> {}))
        .run();
  }

  private void expectEachOnce(int records) {
    assertThat(IcebergReader.column(iceberg(), "id"))
        .containsExactlyInAnyOrderElementsOf(Lander.upTo(records));
    assertThat(verify().problems()).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void whatARollbackHasTakenLandsAgain(boolean undoesADelete) {
    long between = landUpTo(0, 4);
    long snapshot = iceberg().currentSnapshot().snapshotId();
    if (undoesADelete) iceberg().newDelete().deleteFromRowFilter(Expressions.alwaysTrue()).commit();
    landUpTo(4, 8);
    OtherEngine.rollBack(iceberg(), snapshot);
    landUpTo(8, 10);
    assertThat(verify().problems())
        .singleElement()
        .asString()
        .endsWith("lost: the files for offsets 4 to 7");
    assertThat(rewind(between)).containsEntry(Lander.PARTITION, 4L);
    landUpTo(10, 11);
    expectEachOnce(11);
  }

  @Test
  void whatAnEngineMayHaveRewrittenDoesNotLandAgain() {
    long between = landUpTo(0, 4);
    landUpTo(4, 8);
    iceberg()
        .newDelete()
        .deleteFile(
            dataFiles(iceberg()).stream()
                .filter(file -> file.location().contains("0000000006"))
                .findFirst()
                .orElseThrow())
        .commit();
    assertThatThrownBy(() -> rewind(between))
        .hasMessageContaining("another program may have rewritten");
    landUpTo(8, 9);
    assertThat(Lander.ids(opened())).containsExactly(0L, 1L, 2L, 3L, 4L, 5L, 8L);
  }

  /** Commits offsets 2 to 7 while nothing can be published, and loses the files of 4 to 7. */
  private void loseWaitingFiles() {
    worker =
        new FakeWorker(
            MemoryStore.intercept(
                store,
                (method, arguments, real) -> {
                  if (down.get() && arguments[0].toString().startsWith("topics/events/metadata/"))
                    throw new ServiceUnavailableException("down");
                  return real.get();
                }));
    produce(0, 2);
    worker.start(ICEBERG, OFTEN, BYTES, "flush.size=2").drain();
    down.set(true);
    produce(2, 10);
    worker.pollUntil(() -> worker.metric("RecordsCommitted").equals(10L));
    store.list("topics/events/data/").stream()
        .map(ObjectStore.Item::key)
        .filter(key -> key.matches(".*\\+000000000[46]\\+.*"))
        .forEach(store::delete);
    assertThat(verify().problems())
        .hasSize(2)
        .allMatch(problem -> problem.contains("was removed before it was published"));
  }

  @Test
  void filesThatWereTakenForOrphansLandAgainByThemselves() {
    loseWaitingFiles();
    down.set(false);
    worker.pollUntil(
        () -> {
          worker.clock.addAndGet(1000);
          worker.commitOffsets();
          long offset = worker.group.get(EVENTS);
          assertThat(IcebergReader.column(iceberg(), "id")).containsAll(Lander.upTo(offset));
          return offset == 10;
        });
    expectEachOnce(10);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void repairAndRewindDoThatWhileTheConnectorIsStopped(boolean rewinds) {
    loseWaitingFiles();
    worker.close();
    down.set(false);
    assertThatThrownBy(() -> delete(opened(), "id = 1")).hasMessageContaining("winnow repair");
    if (rewinds) assertThat(rewind(Long.MAX_VALUE)).containsEntry(Lander.PARTITION, 4L);
    else
      assertThat(new Repair(opened(), false, SETTINGS).run(false))
          .singleElement()
          .asString()
          .contains("land again");
    expectEachOnce(4);
    landUpTo(10, 11);
    expectEachOnce(11);
  }

  @Test
  void ifKafkaHasLostThemTooTheTaskStopsUntilOffsetsAreSet() {
    loseWaitingFiles();
    worker.forgetBefore(EVENTS, 7);
    worker.clock.addAndGet(60_000);
    worker.poll();
    produce(10, 12);
    worker.pollUntil(() -> worker.metric("RecordsCommitted").equals(12L));
    down.set(false);
    assertThatThrownBy(worker::drain)
        .hasMessageContainingAll(
            "cannot land again", "Kafka no longer has offset 4", "set its offsets");
    worker.close();
    CommitLogs.reset(store, "topics/", "sink", Map.of(Lander.PARTITION, 12L));
    landUpTo(12, 13);
    assertThat(Lander.ids(opened())).containsExactly(0L, 1L, 2L, 3L, 8L, 9L, 10L, 11L, 12L);
  }

  @Test
  void aCommitThatLandsAndIsReportedAsAConflictLosesNothing() {
    produce(0, 2);
    landInFolders(BYTES);
    ObjectStore repeating =
        MemoryStore.intercept(
            store,
            (method, arguments, real) -> {
              Object answer = real.get();
              if (method.equals("create")
                  && arguments[0].toString().startsWith(TestCatalog.POINTERS))
                throw new CommitFailedException("the repeat came second");
              return answer;
            });
    worker = new FakeWorker(repeating);
    produce(0, 2);
    landUpTo(2, 8, TestCatalog.SETTING);
    expectEachOnce(8);
    assertThat(Lander.compact(Lander.opened(repeating)).merges()).isNotEmpty();
    delete(Lander.opened(repeating), "id = 7");
    expectEachOnce(7);
    for (Snapshot snapshot : iceberg().snapshots())
      assertThat(iceberg().newScan().useSnapshot(snapshot.snapshotId()).planFiles())
          .allMatch(
              task -> store.head(((StoreIO) iceberg().io()).key(task.file().location())) != null);
  }

  @Test
  void verifyCountsTheRowsThatEnginesSee() {
    landUpTo(0, 6);
    OtherEngine.deleteFirstRow(
        iceberg(), dataFiles(iceberg()).get(0).location(), iceberg().spec(), null);
    assertThat(verify().rows()).isEqualTo(IcebergReader.rows(iceberg()).size()).isEqualTo(5);
  }

  @Test
  void dataThatLiesOutsideItsTableIsNotChangedAsAFolder() {
    landUpTo(0, 4, "iceberg.tables.auto-create-props.write.data.path=s3://memory/outside");
    Table outside = TableOpener.in(store, "outside/", Map.of());
    assertThat(Lander.compact(outside).merges()).isEmpty();
    delete(outside, "id = 1");
    expectEachOnce(4);
  }

  @Test
  void aPublisherThatStallsThroughARepairDoesNotCallTheLostCommitsPublished() {
    loseWaitingFiles();
    worker.close();
    down.set(false);
    AtomicBoolean stalls = new AtomicBoolean(true);
    ObjectStore stalling =
        MemoryStore.intercept(
            store,
            (method, arguments, real) -> {
              if (arguments[0].toString().startsWith("topics/events/metadata/")
                  && stalls.getAndSet(false)) new Repair(opened(), false, SETTINGS).run(false);
              return real.get();
            });
    PublishProgress before =
        CommitLogs.of(store, "topics/", Lander.PARTITION)
            .read()
            .orElseThrow()
            .progress()
            .publishing();

    new Publisher(
            "topics/",
            topic -> CommitLogs.ofTopic(stalling, "topics/", topic).values(),
            new IcebergCatalog(new IcebergSettings(Map.of()), stalling),
            new UpsertAppliers(
                new IcebergCatalog(new IcebergSettings(Map.of()), stalling),
                CompactionSettings.of(Map.of())),
            (name, table) -> Map.of())
        .publish(List.of("events"), null, (topic, receipt) -> {});
    assertThat(PublishReceipt.load(store, "topics/", "events").publishedEntry(before))
        .isLessThan(before.lastDataEntry());
    expectEachOnce(4);
  }
}
