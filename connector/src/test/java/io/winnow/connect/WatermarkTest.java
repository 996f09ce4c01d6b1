package io.winnow.connect;

import static org.assertj.core.api.Assertions.assertThat;

import io.winnow.connect.config.SinkSettings;
import io.winnow.connect.partition.Folders;
import io.winnow.format.Fixtures;
import io.winnow.format.avro.AvroFiles;
import io.winnow.lake.Lander;
import io.winnow.lake.MemoryStore;
import io.winnow.lake.change.RemovalReport;
import io.winnow.lake.commit.PartitionLog;
import io.winnow.lake.merge.CompactionSettings;
import io.winnow.lake.store.StoreException;
import io.winnow.lake.upkeep.remove.Rewind;
import io.winnow.lake.upkeep.verify.Verifier;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.commons.lang3.StringUtils;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class WatermarkTest extends IcebergCase {
  private static final long HOUR = 3_600_000;
  private static final long MIDNIGHT = Instant.parse("2024-12-30T00:00:00Z").toEpochMilli();
  private static final TopicPartition SECOND = new TopicPartition("events", 1);
  private static final String[] CLOSING = {
    BYTES,
    "partitioner.class=hourly",
    "timestamp.extractor=Record",
    "flush.size=1",
    "folder.marker=true",
    "compaction.enabled=true",
    "compaction.interval.ms=100",
    "watermark.lateness.ms=" + HOUR / 4,
    "watermark.idle.ms=1000"
  };

  private final Map<Integer, Integer> offsets = new HashMap<>();
  private long ids;

  private void at(int partition, double... hours) {
    for (double hour : hours)
      worker.produce(
          record(
              partition,
              offsets.merge(partition, 1, Integer::sum) - 1,
              AvroFiles.encode(EVENT, event(ids++, "k")),
              MIDNIGHT + (long) (hour * HOUR)));
  }

  private List<String> inHour(int hour) {
    return files().stream()
        .filter(key -> key.contains("/hour=0" + hour))
        .map(key -> StringUtils.substringAfterLast(key, "/"))
        .toList();
  }

  private boolean isMarked(int hour) {
    return inHour(hour).contains("_SUCCESS");
  }

  private void until(BooleanSupplier condition) {
    worker.pollUntil(() -> worker.clock.addAndGet(200) > 0 && condition.getAsBoolean());
  }

  /** Lets a minute pass, and with it several rounds. */
  private void aWhile() {
    long end = worker.clock.get() + 60_000;
    until(() -> worker.clock.get() > end);
  }

  @Test
  void aClosedHourIsMergedOnceAndThenMarked() {
    at(0, 0.1, 0.5, 1.1, 0.9, 1.3);
    at(1, 0.2, 0.7, 1.4);
    worker.create(new TopicPartition("events", 2));
    worker.start(CLOSING);
    until(() -> isMarked(0));
    List<String> closed = inHour(0);
    assertThat(closed).hasSize(2);
    assertThat(inHour(1)).as("an open hour is left alone").hasSize(3);
    until(
        () ->
            (Long) worker.metric("WatermarkMs") >= MIDNIGHT + HOUR
                && worker.metric("FoldersDue").equals(0L));

    store.delete("topics/events/year=2024/month=12/day=30/hour=00/_SUCCESS");
    at(1, 0.3, 0.4, 1.0);
    until(() -> isMarked(0) && inHour(0).size() == 4);
    aWhile();
    assertThat(inHour(0)).hasSize(4).containsAll(closed);
    assertThat(worker.metric("RecordsLate")).isEqualTo(2L);
    assertThat(Lander.ids(table)).isEqualTo(Lander.upTo(ids));
    assertThat(new Verifier(table, 0L).run().problems()).isEmpty();
  }

  @Test
  void aPartitionThatNoTaskReadsHoldsTheMarkerBack() {
    at(0, 0.1, 3.0);
    at(1, 0.2, 3.0);
    worker.start(List.of(EVENTS), CLOSING);
    aWhile();
    assertThat(isMarked(0)).isFalse();
    worker.assign(List.of(SECOND));
    until(() -> isMarked(0));
    assertThat(inHour(0)).hasSize(2);
  }

  @Test
  void aCommitWhoseFilesAreNotVisibleYetHoldsTheMarkerBack() {
    AtomicBoolean stuck = new AtomicBoolean(true);
    AtomicInteger refusals = new AtomicInteger();
    worker =
        new FakeWorker(
            MemoryStore.intercept(
                store,
                (method, arguments, real) -> {
                  if (stuck.get()
                      && method.equals("complete")
                      && arguments[0].toString().contains("+0000000002")) {
                    refusals.incrementAndGet();
                    throw new StoreException(StoreException.Reason.TRANSIENT, "slow", null);
                  }
                  return real.get();
                }));
    at(0, 0.1, 0.2, 0.9, 3.0);
    worker.start(ArrayUtils.add(CLOSING, "flush.size=2"));
    until(() -> refusals.get() > 0);
    aWhile();
    assertThat(inHour(0)).hasSize(1);
    stuck.set(false);
    until(() -> isMarked(0));
  }

  @Test
  void nothingClosesWhileKafkaDoesNotAnswer() {
    at(0, 0.1, 3.0);
    worker.brokerAnswers = false;
    worker.start(CLOSING);
    aWhile();
    assertThat(isMarked(0)).isFalse();
    worker.brokerAnswers = true;
    until(() -> isMarked(0));
  }

  @Test
  void aStrayRecordFromTheFutureClosesNothing() {
    at(0, 0.1, 9000, 0.2);
    worker.start(CLOSING);
    aWhile();
    assertThat((Long) worker.metric("WatermarkMs"))
        .isBetween(MIDNIGHT - HOUR / 4, MIDNIGHT + HOUR / 4);
  }

  @Test
  void onAQuietTopicEventTimeGoesOnAtThePaceOfTheClock() {
    at(0, 0.5, 1.1);
    worker.start(CLOSING);
    aWhile();
    assertThat(isMarked(0)).isFalse();
    worker.clock.addAndGet(HOUR / 4);
    until(() -> isMarked(0));
    assertThat(isMarked(1)).isFalse();
  }

  @Test
  void aRewindReopensItsHours() {
    at(0, 0.1, 0.2, 3.0);
    worker.start(CLOSING);
    until(() -> isMarked(0));
    worker.close();
    new Rewind(
            table, 0, false, CompactionSettings.of(Map.of()), new RemovalReport(false, line -> {}))
        .run();
    assertThat(files()).isEmpty();
    worker.start(CLOSING);
    until(() -> isMarked(0));
    assertThat(inHour(0)).hasSize(2);
    assertThat(worker.metric("RecordsLate")).isEqualTo(0L);
  }

  @Test
  void aSnapshotSaysUpToWhenItIsComplete() {
    at(0, 1.0, 2.0);
    at(1, 1.5);
    worker.start(ICEBERG, OFTEN, BYTES, "watermark.lateness.ms=" + HOUR / 4);
    until(() -> !worker.metric("WatermarkMs").equals(0L));
    at(0, 2.5);
    until(() -> cat().size() == 4);
    assertThat(iceberg().currentSnapshot().summary())
        .containsEntry("kafka.connect.valid-through-ts", "2024-12-30T01:15Z");
  }

  @ParameterizedTest
  @CsvSource({
    "YYYY/MM/dd/HH, 3600000, UTC, 2024-03-01T10:20:00Z, 2024-03-01T11:00:00Z",
    "YYYY/MM/dd, 1000, Asia/Kolkata, 2024-03-01T10:20:00Z, 2024-03-01T18:30:00Z",
    "YYYY/MM, 86400000, UTC, 2024-02-03T00:00:00Z, 2024-03-01T00:00:00Z",
    "YYYY/MM/dd/HH, 21600000, UTC, 2024-03-01T07:00:00Z, 2024-03-01T12:00:00Z",
    // Clocks go back at 01:00 UTC, so that 02:00 to 03:00 comes twice.
    "YYYY/MM/dd/HH, 3600000, Europe/Berlin, 2024-10-27T00:20:00Z, 2024-10-27T02:00:00Z",
    "YYYY/MM/dd/HH/mm, 600000, Europe/Berlin, 2024-10-27T00:05:00Z, 2024-10-27T01:10:00Z",
    "YYYY/MM/dd/HH, 3600000, Europe/Berlin, 2024-03-31T00:20:00Z, 2024-03-31T01:00:00Z",
    "YYYY/MM/dd, 86400000, America/New_York, 2024-03-10T06:00:00Z, 2024-03-11T04:00:00Z",
    "'''all''', 3600000, UTC, 2024-03-01T10:20:00Z,"
  })
  void aFolderEndsWithTheLastMomentThatHasItsPath(
      String path, long duration, String zone, Instant time, Instant end) {
    Folders folders =
        new Folders(
            new SinkSettings(
                Fixtures.config(
                    "partitioner.class=time",
                    "path.format=" + path,
                    "partition.duration.ms=" + duration,
                    "timezone=" + zone)),
            CustomPartitioner::load);
    assertThat(folders.end(folders.place(record(0, "k"), null, time.toEpochMilli())))
        .isEqualTo(end == null ? null : end.toEpochMilli());
  }

  @ParameterizedTest
  @ValueSource(ints = {50, 2400})
  void aFewRecordsFarAheadOfTheirNeighboursMoveNothing(int strayEvery) {
    worker.clock.set(MIDNIGHT + 24 * HOUR);
    for (int i = 0; i < 2400; i++) at(0, i / 200.0 + (i % strayEvery == 7 ? 6 : 0));
    worker.recordsPerPoll = 100;
    worker.start(
        ArrayUtils.addAll(
            CLOSING, "flush.size=100", "compaction.enabled=false", "commit.log.kept.entries=100"));
    until(
        () ->
            worker.metric("RecordsCommitted").equals(2400L)
                && isMarked(9)
                && new PartitionLog(store, "topics/", Lander.PARTITION)
                    .keysOfNewestCommit()
                    .isEmpty());
    List<Long> watermarks = new ArrayList<>();
    PartitionLog log = new PartitionLog(store, "topics/", Lander.PARTITION);
    log.read();
    log.walkBack(
        0,
        entry -> {
          if (!entry.files().isEmpty())
            watermarks.add(
                entry.progress().watermark()
                    - (MIDNIGHT + entry.progress().nextOffset() * HOUR / 200));
        });
    assertThat(watermarks)
        .as("how far each commit's watermark is beyond the backlog")
        .hasSize(24)
        .allMatch(lead -> lead <= -HOUR / 4 && lead > -HOUR / 2);
  }
}
