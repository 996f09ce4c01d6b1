package io.winnow.connect;

import static org.assertj.core.api.Assertions.assertThat;

import io.winnow.format.FormatException;
import io.winnow.format.query.Filter;
import io.winnow.format.read.Selection;
import io.winnow.lake.Lander;
import io.winnow.lake.MemoryStore;
import io.winnow.lake.change.RemovalReport;
import io.winnow.lake.commit.CommitLogs;
import io.winnow.lake.merge.CompactionSettings;
import io.winnow.lake.origin.Origin;
import io.winnow.lake.origin.Partition;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.table.Table;
import io.winnow.lake.table.TableScan;
import io.winnow.lake.upkeep.remove.Rewind;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.commons.lang3.StringUtils;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Merged files join their origins, and can still be verified, rewound and read. */
class JoinedOriginsTest extends IcebergCase {
  private static final String FEW = "compaction.max.origins=24";
  private static final String FOLDERS = "table.format=folders";

  private final List<Long> commitTimes = new ArrayList<>();
  private int records;

  /**
   * Each commit has a file in each of two folders or table partitions, with rows of two Kafka
   * partitions.
   */
  private void landCommits(String kind, int count) {
    worker.create(EVENTS);
    worker.create(new TopicPartition("events", 1));
    worker.start(
        kind,
        BYTES,
        OFTEN,
        "rotate.max.age.ms=600000",
        "compaction.enabled=false",
        kind.equals(FOLDERS)
            ? "partitioner.class=field"
            : "iceberg.tables.default-partition-by=kind",
        kind.equals(FOLDERS) ? "partition.field.name=kind" : "name=sink");
    for (int commit = 0; commit < count; commit++) {
      commitTimes.add(worker.clock.get() + 1);
      for (int i = 0; i < 6; i++, records++)
        worker.produce(numbered(records % 2, records / 2, records));
      worker.drain();
    }
    worker.drain();
    worker.close();
  }

  private List<Integer> originCounts() {
    Table own = opened();
    return own.files().stream().map(file -> Origin.of(own.path().read(file)).size()).toList();
  }

  private void expectEachOnce() {
    assertThat(Lander.ids(opened())).isEqualTo(Lander.upTo(records));
    assertThat(verify().problems()).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(strings = {FOLDERS, ICEBERG})
  void aFooterStaysSmallAndARewindStaysExact(String kind) {
    landCommits(kind, 20);
    Lander.compact(opened());
    assertThat(originCounts()).containsExactly(40, 40);
    landCommits(kind, 20);
    Lander.compact(opened(), FEW);
    assertThat(originCounts()).hasSize(2).allMatch(count -> count <= 24);
    expectEachOnce();

    // Each partition has three records in a commit, so 30 of them were committed since this time.
    Map<Partition, Long> offsets = rewind(opened(), commitTimes.get(30));
    assertThat(offsets.values()).hasSize(2).allMatch(offset -> offset <= 90 && offset >= 60);
    assertThat(Lander.ids(opened()))
        .hasSize(offsets.values().stream().mapToInt(Long::intValue).sum());
    worker.group.clear();
    landCommits(kind, 0);
    expectEachOnce();
  }

  @ParameterizedTest
  @ValueSource(strings = {FOLDERS, ICEBERG})
  void aRewindGoesFurtherBackIfAMergeJoinsCommitsAcrossItsPoint(String kind) {
    landCommits(kind, 12);
    AtomicBoolean hasMerged = new AtomicBoolean();
    ObjectStore racing =
        MemoryStore.intercept(
            store,
            (method, arguments, real) -> {
              Object result = real.get();
              if (method.equals("create")
                  && CommitLogs.all(store, "topics/").values().stream()
                      .allMatch(log -> log.progress().nextOffset() == 18)
                  && !hasMerged.getAndSet(true))
                Lander.compact(opened(), "compaction.max.origins=2");
              return result;
            });
    Map<Partition, Long> offsets = rewind(Lander.opened(racing), commitTimes.get(6));
    assertThat(hasMerged).isTrue();
    assertThat(offsets.values()).hasSize(2).allMatch(offset -> offset < 18);
    worker.group.clear();
    landCommits(kind, 0);
    expectEachOnce();
  }

  @Test
  void verifyFindsAFileThatIsMissingAmongJoinedCommits() {
    landCommits(FOLDERS, 30);
    store.delete(opened().files().get(3).key());
    Lander.compact(opened(), FEW);
    assertThat(verify().problems())
        .singleElement()
        .asString()
        .contains("lost: some rows of offsets");
    long time =
        Instant.parse(StringUtils.substringAfter(verify().remedies().get(0), "--to "))
            .toEpochMilli();
    rewind(opened(), time);
    worker.group.clear();
    landCommits(FOLDERS, 0);
    expectEachOnce();
  }

  @Test
  void aScanThatAMergeOvertakesGivesEachRowOnceOrFails() {
    landCommits(FOLDERS, 30);
    Map<String, byte[]> before = new HashMap<>();
    store.list("", item -> before.put(item.key(), store.get(item.key())));
    Set<Boolean> finished = new HashSet<>();
    for (int read : List.of(2, 7, 30, 58)) {
      store.list("").forEach(item -> store.delete(item.key()));
      before.forEach(store::put);
      TableScan scan = new TableScan(opened(), Selection.ALL, Filter.none());
      List<Long> ids = new ArrayList<>();
      while (ids.size() < read) ids.add((Long) scan.next().get("id"));
      Lander.compact(opened(), FEW);
      try {
        scan.forEachRemaining(record -> ids.add((Long) record.get("id")));
        assertThat(ids).containsExactlyInAnyOrderElementsOf(Lander.upTo(records));
        finished.add(true);
      } catch (FormatException e) {
        assertThat(e).hasMessageContaining("Read the table again");
        finished.add(false);
      }
    }
    assertThat(finished).containsOnly(true, false);
  }

  private static Map<Partition, Long> rewind(Table table, long time) {
    return new Rewind(
            table,
            time,
            false,
            CompactionSettings.of(Map.of()),
            new RemovalReport(false, line -> {}))
        .run();
  }
}
