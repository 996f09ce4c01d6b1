package io.winnow.connect;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.winnow.format.Fixtures;
import io.winnow.lake.MemoryStore;
import io.winnow.lake.store.StoreException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import org.apache.kafka.common.config.ConfigValue;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class HealthTest extends SinkCase {
  @Test
  void commitsFieldsKeysAndMergesAreLoggedInProportion() {
    IntStream.range(0, 200)
        .forEach(
            partition ->
                worker.produce(
                    record(partition, 0, "{\"id\":1,\"m\":{\"k\":1}}".getBytes(UTF_8), 0)));
    String log =
        logOf(
            () -> {
              worker.start(
                  "value.format=json",
                  "map.shredding.columns=m",
                  "map.shredding.keys=k",
                  "flush.size=1");
              worker.pollUntil(() -> worker.metric("FilesCommitted").equals(200L));
              worker.drain();
              worker.poll();
            });
    assertThat(
            log.lines()
                .filter(line -> line.contains("Committed 1 records of topic events partition ")))
        .hasSize(20);
    assertThat(log)
        .containsOnlyOnce("There were 180 more commits in the last minute")
        .containsOnlyOnce("topics/events has 2 new or wider fields: \"id\" long, \"m\"")
        .containsOnlyOnce("topics/events has 1 new hot keys: \"m\"[\"k\"]");
  }

  @Test
  void aRegistryThatIsDownShowsInTheAgeThePauseAndTheLag() throws IOException {
    int port;
    try (ServerSocket closed = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      port = closed.getLocalPort();
    }
    IntStream.range(0, 3)
        .forEach(offset -> worker.produce(record(0, offset, new byte[] {0, 0, 0, 0, 1, 2}, 0)));
    worker.start("schema.registry.url=http://127.0.0.1:" + port);
    worker.pollUntil(
        () ->
            worker.clock.addAndGet(1000) > 0
                && (Long) worker.metric("Retries") > 3
                && (Long) worker.metric("PausedForSchemaMs") > 60_000);
    assertThat((Long) worker.metric("CommitAgeMs")).isGreaterThan(60_000);
    assertThat(worker.metric("RecordsLag")).isEqualTo(3L);
    assertThat(worker.metric("LastCommitTimeMs")).isEqualTo(0L);
    worker.clock.addAndGet(5000);
    assertThat((Long) worker.metric("PollAgeMs")).isGreaterThanOrEqualTo(5000);
  }

  @Test
  void aStoreThatHangsShowsAsItsCause() {
    AtomicBoolean down = new AtomicBoolean(true);
    AtomicBoolean recovers = new AtomicBoolean();
    worker =
        new FakeWorker(
            MemoryStore.intercept(
                store,
                (method, arguments, real) -> {
                  if (down.get() && (!recovers.get() || method.equals("startUpload")))
                    throw new StoreException(StoreException.Reason.TRANSIENT, "down", null);
                  return real.get();
                }));
    produce(0, 50);
    worker.start(BYTES, "flush.size=1");
    worker.pollUntil(
        () ->
            worker.clock.addAndGet(1000) > 0 && (Long) worker.metric("PausedForRecoveryMs") > 5000);
    assertThat(worker.metric("PausedForStoreMs")).isEqualTo(0L);
    recovers.set(true);
    worker.pollUntil(
        () -> worker.clock.addAndGet(1000) > 0 && (Long) worker.metric("PausedForStoreMs") > 5000);
    down.set(false);
    worker.drain();
    worker.poll();
    assertThat(worker.metric("RecordsLag")).isEqualTo(0L);
    assertThat((Long) worker.metric("LastCommitTimeMs")).isPositive();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "partitioner.class=hourly | A filter on any of [\"hour\"] misses every row in the folders without that name",
        "timezone=Asia/Tokyo | A filter on any of [\"year\",\"month\",\"day\"] misses the rows that the other partitioner has put elsewhere"
      })
  void aChangeOfPartitionerSaysWhatFiltersMiss(String change, String warning) {
    produce(0, 2);
    assertThat(logOf(() -> worker.start(BYTES, "partitioner.class=daily").drain()))
        .doesNotContain("partitioner");
    produce(2, 4);
    assertThat(logOf(() -> worker.start(BYTES, "partitioner.class=daily", change).drain()))
        .containsOnlyOnce(warning);
    assertThat(new String(store.get("topics/events/_winnow/views/spark.sql"), UTF_8))
        .contains(warning);
  }

  @ParameterizedTest
  @ValueSource(strings = {"partitioner.class=default", "table.format=iceberg"})
  void markersNeedTimeFolders(String setting) {
    assertThat(
            Validation.of(Fixtures.config("s3.bucket.name=b", "folder.marker=true", setting))
                .configValues())
        .filteredOn(value -> !value.errorMessages().isEmpty())
        .map(ConfigValue::name)
        .containsExactly("folder.marker");
  }
}
