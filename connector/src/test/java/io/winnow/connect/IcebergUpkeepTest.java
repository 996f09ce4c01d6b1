package io.winnow.connect;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.winnow.format.Fixtures;
import io.winnow.lake.Lander;
import io.winnow.lake.MemoryStore;
import io.winnow.lake.iceberg.catalog.IcebergCatalog;
import io.winnow.lake.iceberg.catalog.IcebergSettings;
import io.winnow.lake.iceberg.catalog.LoadedTable;
import io.winnow.lake.iceberg.catalog.OtherEngine;
import io.winnow.lake.iceberg.catalog.TableName;
import io.winnow.lake.iceberg.upkeep.ExpiryNote;
import io.winnow.lake.iceberg.upkeep.SnapshotExpiry;
import io.winnow.lake.store.Backoff;
import io.winnow.lake.store.ObjectStore;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.StreamSupport;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;
import org.assertj.core.util.IterableUtil;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class IcebergUpkeepTest extends IcebergCase {
  private static final String[] BUSY = {
    ICEBERG,
    OFTEN,
    BYTES,
    "flush.size=1",
    "compaction.interval.ms=100",
    "iceberg.snapshots.kept=2",
    "iceberg.snapshots.min.age.ms=0"
  };

  private void landThreePartitions() {
    for (int id = 0; id < 12; id++) worker.produce(numbered(id % 3, id / 3, id));
    land(BYTES, "flush.size=2", "iceberg.tables.default-partition-by=kind");
  }

  @Test
  void compactionJoinsTopicPartitionsInOneSnapshot() {
    landThreePartitions();
    long before = iceberg().currentSnapshot().snapshotId();
    assertThat(compact(() -> {}).merges()).hasSize(2);
    assertThat(iceberg().currentSnapshot().parentId()).isEqualTo(before);
    assertThat(iceberg().currentSnapshot().operation()).isEqualTo("replace");
    assertThat(dataFiles(iceberg())).hasSize(2);
    assertThat(IcebergReader.column(iceberg(), "id"))
        .containsExactlyInAnyOrderElementsOf(Lander.upTo(12));
    assertThat(IcebergReader.rows(iceberg(), Expressions.equal("id", 11L))).hasSize(1);
    assertThat(verify().problems()).isEmpty();
  }

  /** Deletes the first row of a file of the partition a, as an engine does, and returns its id. */
  private long deleteARow() {
    BaseTable engine = iceberg();
    DataFile file =
        dataFiles(engine).stream()
            .filter(one -> one.location().contains("kind=a"))
            .findFirst()
            .orElseThrow();
    OtherEngine.deleteFirstRow(engine, file.location(), engine.spec(), file.partition());
    return (Long) ((Map<?, ?>) Fixtures.read(bytesOf(file)).get(0)).get("id");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aDeletedRowNeverComesBack(boolean duringTheMerge) {
    landThreePartitions();
    List<Long> deleted = new ArrayList<>(duringTheMerge ? List.of() : List.of(deleteARow()));
    compact(
        () -> {
          if (deleted.isEmpty()) deleted.add(deleteARow());
        });
    List<Long> expected = Lander.upTo(12).stream().filter(id -> !deleted.contains(id)).toList();
    assertThat(IcebergReader.column(iceberg(), "id"))
        .hasSize(11)
        .containsExactlyInAnyOrderElementsOf(expected);
    assertThat(Lander.ids(opened())).isEqualTo(expected);
    assertThat(dataFiles(iceberg()))
        .filteredOn(file -> file.location().contains("kind=b"))
        .hasSize(1);
  }

  private void landOneByOne(int records, String... settings) {
    produce(0, 1);
    worker.start(settings);
    for (int i = 0; i < records; i++) {
      produce(i, i + 1);
      worker.drain();
    }
  }

  @Test
  void aTableThatWinnowMadeKeepsOnlyWhatItsSnapshotsNeed() {
    landOneByOne(
        12,
        ArrayUtils.add(
            BUSY, "iceberg.tables.auto-create-props.write.metadata.previous-versions-max=3"));
    worker.pollUntil(
        () ->
            worker.clock.addAndGet(1000) > 0
                && dataFiles(iceberg()).size() == 1
                && IterableUtil.sizeOf(iceberg().snapshots()) <= 3);
    Backoff.sleep(300);
    worker.close();
    Set<String> needed = new HashSet<>();
    for (Snapshot snapshot : iceberg().snapshots())
      iceberg()
          .newScan()
          .useSnapshot(snapshot.snapshotId())
          .planFiles()
          .forEach(task -> needed.add(task.file().location()));
    assertThat(store.list("topics/events/data/"))
        .extracting(item -> store.url(item.key()))
        .containsExactlyInAnyOrderElementsOf(needed);
    assertThat(store.list("topics/events/metadata/"))
        .filteredOn(item -> item.key().endsWith(".metadata.json"))
        .hasSize(4);
    assertThat(IcebergReader.column(iceberg(), "id"))
        .containsExactlyInAnyOrderElementsOf(Lander.upTo(12));
  }

  @Test
  void anotherTableIsLookedAfterOnlyOnRequest() {
    create(
        new Schema(NestedField.optional(1, "id", Types.LongType.get())),
        PartitionSpec.unpartitioned());
    landOneByOne(12, BUSY);
    assertThat(iceberg().snapshots()).hasSize(12);
    assertThat(dataFiles(iceberg())).hasSize(12);
    worker
        .start(ArrayUtils.add(BUSY, "iceberg.upkeep=on"))
        .pollUntil(() -> worker.clock.addAndGet(1000) > 0 && dataFiles(iceberg()).size() == 1);
  }

  private static LoadedTable loadedFrom(ObjectStore store) {
    return new IcebergCatalog(new IcebergSettings(Map.of()), store)
        .load(new TableName("", "topics/events/"))
        .orElseThrow();
  }

  private void crashInAnExpiryAtTheDeleteOf(String ending) {
    LoadedTable loaded =
        loadedFrom(
            MemoryStore.intercept(
                store,
                (method, arguments, real) -> {
                  if (method.equals("delete") && arguments[0].toString().endsWith(ending))
                    throw new CancellationException("crashed");
                  return real.get();
                }));
    assertThatThrownBy(() -> SnapshotExpiry.run(loaded, "topics/events/", KEEP_ONE_SNAPSHOT))
        .isInstanceOf(CancellationException.class);
  }

  @ParameterizedTest
  @ValueSource(strings = {".parquet", ".avro", "expiring.json"})
  void theNextTaskFinishesAnExpiryThatHasCrashed(String ending) {
    landOneByOne(4, ICEBERG, OFTEN, BYTES);
    worker.close();
    compact(() -> {});
    crashInAnExpiryAtTheDeleteOf(ending);
    worker
        .start(BUSY)
        .pollUntil(
            () ->
                worker.clock.addAndGet(1000) > 0
                    && store.get("topics/events/_winnow/expiring.json") == null);
    assertThat(store.list("topics/events/data/")).hasSize(1);
    assertThat(IcebergReader.column(iceberg(), "id"))
        .containsExactlyInAnyOrderElementsOf(Lander.upTo(4));
  }

  @Test
  void aStalledTaskDoesNotTakeNewerSnapshotsForExpiredOnes() {
    send("{'id':0}");
    land(JSON);
    LoadedTable stale = loadedFrom(store);
    for (int id = 1; id < 3; id++) {
      send("{'id':" + id + "}");
      land(JSON);
    }
    crashInAnExpiryAtTheDeleteOf(".avro");
    new ExpiryNote(stale, "topics/events/").finish();
    assertThat(IcebergReader.column(iceberg(), "id")).containsExactlyInAnyOrder(0L, 1L, 2L);
  }

  @Test
  void anExpiryThatCannotReadASnapshotThatStaysDeletesNothingOfIt() {
    landOneByOne(4, ICEBERG, OFTEN, BYTES);
    worker.close();
    String unreadable = iceberg().currentSnapshot().manifestListLocation();
    ObjectStore failing =
        MemoryStore.intercept(
            store,
            (method, arguments, real) -> {
              if (unreadable.endsWith(arguments[0].toString()))
                throw new CancellationException("interrupted");
              return real.get();
            });
    LoadedTable loaded = loadedFrom(failing);
    assertThatThrownBy(() -> SnapshotExpiry.run(loaded, "topics/events/", KEEP_ONE_SNAPSHOT))
        .isInstanceOf(CancellationException.class);
    assertThat(iceberg().snapshots()).hasSize(1);
    assertThat(IcebergReader.column(iceberg(), "id"))
        .containsExactlyInAnyOrderElementsOf(Lander.upTo(4));
  }

  @Test
  void aMergeThatIsSlowerToCommitThanAppendsComeStillGetsItsTurn() {
    // Between a merge's look at the table and its commit, there is always time for several appends.
    worker =
        new FakeWorker(
            MemoryStore.intercept(
                store,
                (method, arguments, real) -> {
                  if (method.equals("create")
                      && arguments[0].toString().endsWith(".metadata.json")
                      && StackWalker.getInstance()
                          .walk(
                              frames ->
                                  frames.anyMatch(
                                      frame -> frame.getClassName().endsWith(".ReplaceFiles"))))
                    Backoff.sleep(500);
                  return real.get();
                }));
    produce(0, 4);
    worker
        .start(
            ArrayUtils.addAll(
                BUSY,
                "iceberg.snapshots.kept=10000",
                "iceberg.tables.auto-create-props.write.metadata.previous-versions-max=10000"))
        .drain();
    AtomicInteger sent = new AtomicInteger(4);
    worker.pollUntil(
        () -> {
          produce(sent.get(), sent.incrementAndGet());
          worker.clock.addAndGet(200);
          Backoff.sleep(50);
          assertThat(sent.get()).as("appends before the merge").isLessThan(300);
          return StreamSupport.stream(iceberg().snapshots().spliterator(), false)
              .anyMatch(
                  snapshot ->
                      snapshot.operation().equals("replace") && snapshot.sequenceNumber() > 8);
        });
  }
}
