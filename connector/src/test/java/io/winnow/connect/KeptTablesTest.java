package io.winnow.connect;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.winnow.lake.watermark.WatermarkLog;
import java.time.Instant;
import java.util.stream.IntStream;
import org.apache.commons.lang3.ArrayUtils;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Tables of format version 2 that tasks wrote, closed or published, and that then lost record 5 to
 * a delete and the first two to retention. These files never change.
 */
class KeptTablesTest extends IcebergCase {
  private static final long START = Instant.parse("2024-12-30T00:00:00Z").toEpochMilli();

  private void produceUpTo(int end) {
    for (int id = 0; id < end; id++)
      worker.produce(
          record(
              id % 2,
              id / 2,
              "{\"id\":%1$d,\"tags\":{\"hot\":\"h%1$d\",\"k%1$d\":\"v\"}}"
                  .formatted(id)
                  .getBytes(UTF_8),
              START + (id < 2 ? -864_000_000L : id * 600_000L)));
  }

  private static String[] settings(String kind) {
    return ArrayUtils.addAll(
        new String[] {
          JSON,
          OFTEN,
          "flush.size=1",
          "map.shredding.columns=tags",
          "map.shredding.keys=hot",
          "map.shredding.learn=frozen",
          "watermark.idle.ms=1000"
        },
        kind.equals("iceberg")
            ? new String[] {ICEBERG, "map.shredding.layout=sidecar", "iceberg.upkeep=off"}
            : new String[] {
              "partitioner.class=hourly",
              "timestamp.extractor=Record",
              "folder.marker=true",
              "compaction.enabled=true"
            });
  }

  private void expectUpTo(int end) {
    assertThat(cat())
        .containsExactlyInAnyOrderElementsOf(
            parsed(
                IntStream.range(2, end)
                    .filter(id -> id != 5)
                    .mapToObj("{'id':%1$d,'tags':{'hot':'h%1$d','k%1$d':'v'}}"::formatted)
                    .toArray(String[]::new)));
    assertThat(verify().problems()).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(strings = {"hours", "iceberg"})
  void aStoredTableOpensWholeAndGoesOn(String kind) {
    restore("format-2-" + kind);
    expectUpTo(10);
    assertThat(new WatermarkLog(store, "topics/", "events").load().hasPassed(START + 3_600_000))
        .isTrue();
    produceUpTo(20);
    worker.start(settings(kind)).drain();
    if (kind.equals("hours"))
      worker.pollUntil(
          () ->
              worker.clock.addAndGet(1000) > 0
                  && files().stream().filter(key -> key.contains("hour=01")).count() == 2);
    expectUpTo(20);
  }
}
