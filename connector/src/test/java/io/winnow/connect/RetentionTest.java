package io.winnow.connect;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.winnow.format.avro.AvroFiles;
import io.winnow.lake.Lander;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.kafka.common.record.TimestampType;
import org.apache.kafka.connect.sink.SinkRecord;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RetentionTest extends IcebergCase {
  private static final long DAY = 86_400_000;

  private void aged(int offset, double days) {
    worker.produce(
        record(
            0,
            offset,
            AvroFiles.encode(EVENT, event(offset, "k")),
            worker.clock.get() - (long) (days * DAY)));
  }

  private void runUntil(long expired, String... settings) {
    worker.start(
        ArrayUtils.addAll(
            new String[] {
              BYTES,
              OFTEN,
              "compaction.enabled=false",
              "compaction.interval.ms=100",
              "timestamp.extractor=Record",
              "table.retention.days=7"
            },
            settings));
    worker.pollUntil(
        () -> worker.clock.addAndGet(1000) > 0 && worker.metric("FilesExpired").equals(expired));
    worker.close();
  }

  @ParameterizedTest
  @ValueSource(strings = {"table.format=folders", ICEBERG})
  void wholeFilesGoByEventTimeAndVerifyTellsThemFromLostOnes(String format) {
    double[] ages = {1, 1, 30, 20, 30, 1, 1, 1, 1, 1};
    IntStream.range(0, ages.length).forEach(offset -> aged(offset, ages[offset]));
    runUntil(1, format, "flush.size=2");
    worker.start(BYTES, OFTEN, format, "compaction.enabled=false").drain();
    worker.close();
    assertThat(Lander.ids(opened())).containsExactly(0L, 1L, 4L, 5L, 6L, 7L, 8L, 9L);
    assertThat(verify().problems()).isEmpty();
    if (format.equals(ICEBERG)) return;

    byte[] lost = store.get("topics/" + files().get(1));
    String key = "topics/" + files().get(1);
    store.delete(key);
    assertThat(verify().problems())
        .singleElement()
        .asString()
        .contains("lost: the files for offsets 4 to 5");
    store.put(key, lost);
    worker.clock.addAndGet(8 * DAY);
    runUntil(4, format);
    assertThat(files()).isEmpty();
    assertThat(verify().problems()).isEmpty();
  }

  @Test
  void anEmptiedFolderLosesItsMarkerAndAnotherConnectorsFilesStay() {
    aged(0, 30);
    worker.start(BYTES, "transforms=route", "name=other").drain();
    worker.close();
    worker = new FakeWorker(store);
    worker.produce(
        new SinkRecord(
            "mine",
            0,
            null,
            null,
            null,
            record(0, "k").value(),
            0,
            1000L,
            TimestampType.CREATE_TIME));
    store.put("topics/mine/partition=0/_SUCCESS", new byte[0]);
    runUntil(1, "transforms=route", "flush.size=1");
    assertThat(files()).singleElement().asString().startsWith("events/");
  }

  /** Lands what has been sent, and lets retention make several passes. */
  private void runAWhile(String... settings) {
    worker.start(
        ArrayUtils.addAll(
            settings,
            OFTEN,
            "flush.size=1",
            "compaction.enabled=false",
            "compaction.interval.ms=100",
            "table.retention.days=30"));
    worker.drain();
    AtomicInteger polls = new AtomicInteger();
    worker.pollUntil(() -> worker.clock.addAndGet(1000) > 0 && polls.incrementAndGet() > 600);
    worker.close();
  }

  @Test
  void wallClockFoldersAgeByTheirCommitsWhateverKafkasTimestamps() {
    aged(0, 40);
    runAWhile(BYTES, "partitioner.class=daily");
    assertThat(rows()).hasSize(1);
    worker.clock.addAndGet(31 * DAY);
    runUntil(1, "partitioner.class=daily", "timestamp.extractor=Wallclock");
    assertThat(store.list("topics/events/year=2024/")).isEmpty();
  }

  @Test
  void anIcebergTableAgesByTheTimeThatPartitionsIt() {
    long now = worker.clock.get();
    worker.produce(record(0, 0, ("{\"id\":0,\"at\":" + now + "}").getBytes(UTF_8), now / 1000));
    worker.produce(
        record(0, 1, ("{\"id\":1,\"at\":" + (now - 40 * DAY) + "}").getBytes(UTF_8), now));
    runUntil(
        1,
        ICEBERG,
        "value.schema=",
        JSON,
        "columns.types=at:timestamp",
        "iceberg.tables.default-partition-by=day(at)",
        "flush.size=1",
        "timestamp.extractor=Wallclock");
    assertThat(Lander.ids(opened())).containsExactly(0L);
  }

  @Test
  void filesFromBeforeAFieldWasChosenDoNotAgeByKafkasTimestamps() {
    worker.produce(
        record(
            0, 0, ("{\"id\":0,\"timestamp\":" + worker.clock.get() + "}").getBytes(UTF_8), 1000));
    landInFolders(JSON);
    worker.produce(
        record(
            0,
            1,
            ("{\"id\":1,\"timestamp\":" + (worker.clock.get() - 40 * DAY) + "}").getBytes(UTF_8),
            worker.clock.get()));
    runUntil(1, "value.schema=", JSON, "timestamp.extractor=RecordField", "flush.size=1");
    assertThat(Lander.ids(table)).containsExactly(0L);
  }

  @Test
  void theNextPassRemovesTheMarkersThatAKilledOneLeft() {
    aged(0, 1);
    for (String folder : List.of("partition=0", "emptied"))
      store.put("topics/events/" + folder + "/_SUCCESS", new byte[0]);
    landInFolders(BYTES);
    worker.start(BYTES, "compaction.interval.ms=100", "table.retention.days=30");
    worker.pollUntil(
        () ->
            worker.clock.addAndGet(1000) > 0
                && store.head("topics/events/emptied/_SUCCESS") == null);
    assertThat(files()).hasSize(2).contains("events/partition=0/_SUCCESS");
  }
}
