package io.winnow.connect;

import static org.assertj.core.api.Assertions.assertThat;

import io.winnow.format.avro.AvroFiles;
import io.winnow.lake.Lander;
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
}
