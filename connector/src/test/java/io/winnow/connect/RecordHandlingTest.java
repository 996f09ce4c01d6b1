package io.winnow.connect;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.winnow.format.Fixtures;
import io.winnow.format.settings.WriterSettings;
import io.winnow.lake.Lander;
import io.winnow.lake.commit.PartitionLog;
import io.winnow.lake.metadata.TablePath;
import io.winnow.lake.table.TableOpener;
import io.winnow.lake.upkeep.verify.Verifier;
import java.util.Map;
import org.apache.kafka.connect.errors.DataException;
import org.apache.kafka.connect.sink.SinkRecord;
import org.junit.jupiter.api.Test;

class RecordHandlingTest extends SinkCase {
  @Test
  void aBadRecordNamesItsPlaceAndTheGoodOnesBeforeItLand() {
    produce(0, 5);
    worker.produce(record(0, 3, new byte[] {6, 2, 40}, 0));
    assertThatThrownBy(worker.start(BYTES)::drain)
        .isInstanceOf(DataException.class)
        .hasMessageStartingWith("topic events partition 0 offset 3: field kind: a length of 20");
    assertThat(Lander.ids(table)).isEqualTo(Lander.upTo(3));
    worker.start(BYTES, "errors.tolerance=all").drain();
    assertThat(Lander.ids(table)).containsExactly(0L, 1L, 2L, 4L);
    assertThat(worker.deadLetters).singleElement().asString().contains("offset 3");
  }

  @Test
  void aNullValueFailsOrIsIgnored() {
    produce(0, 1);
    worker.produce(record(0, 1, null, 0));
    assertThatThrownBy(worker.start(BYTES)::drain)
        .hasMessageContaining("offset 1: the value is null");
    worker.start(BYTES, "behavior.on.null.values=ignore").drain();
    assertThat(Lander.ids(table)).containsExactly(0L);
  }

  @Test
  void kafkaColumnsAndDeletesLandBesideTheValue() {
    for (int i = 0; i < 2; i++) {
      SinkRecord record = i == 0 ? record(7, "x") : record(0, 8, null, 5);
      record.headers().addString("trace", "t" + i).addBytes("raw", new byte[] {-1});
      worker.produce(record);
    }
    worker
        .start(
            BYTES,
            "kafka.columns=key,headers,topic,partition,offset,timestamp",
            "key.format=string",
            "behavior.on.null.values=write",
            "map.shredding.columns=_kafka_headers",
            "map.shredding.keys=trace")
        .drain();
    assertThat(Fixtures.columns(store.get("topics/" + files().get(0))))
        .contains("_kafka_headers__trace");
    assertThat(rows())
        .map(Object::toString)
        .containsExactly(
            "{id=7, kind=x, _kafka_key=k7, _kafka_headers={trace=t0, raw=/w==}, _kafka_topic=events, _kafka_partition=0, _kafka_offset=7, _kafka_timestamp=1970-01-01T00:00:07Z, _kafka_deleted=null}",
            "{id=null, kind=null, _kafka_key=k8, _kafka_headers={trace=t1, raw=/w==}, _kafka_topic=events, _kafka_partition=0, _kafka_offset=8, _kafka_timestamp=1970-01-01T00:00:00.005Z, _kafka_deleted=true}");
  }

  @Test
  void keysAndHeadersGoToSiblingFiles() {
    SinkRecord record = record(0, "x");
    record.headers().addString("h", "v");
    worker.produce(record);
    worker
        .start(
            BYTES,
            "store.kafka.keys=true",
            "store.kafka.headers=true",
            "key.format=string",
            "keys.format.class=" + WriterSettings.CONFLUENT_PARQUET,
            "headers.format.class=io.confluent.connect.s3.format.json.JsonFormat")
        .drain();
    String stem = "topics/events/partition=0/events+0+0000000000";
    assertThat(Fixtures.read(store.get(stem + ".keys.zstd.parquet")))
        .containsExactly(Map.of("key", "k0"));
    assertThat(table.schema().siblings()).isTrue();
    assertThat(new String(store.get(stem + ".headers.json"), UTF_8))
        .isEqualTo("[{\"key\":\"h\",\"value\":\"v\"}]\n");
    assertThat(Lander.ids(table)).containsExactly(0L);
  }

  @Test
  void aRoutedRecordKeepsItsTopicInTheFileNameAndTheLog() {
    for (int i = 0; i < 4; i++) {
      SinkRecord record = record(i, "x");
      worker.produce(
          record.newRecord(
              i % 2 == 0 ? "day1" : "../day2", 0, null, null, null, record.value(), 0L));
    }
    worker.start(BYTES, "transforms=route").drain();
    assertThat(files())
        .containsExactly(
            "..%2Fday2/partition=0/events+0+0000000001.zstd.parquet",
            "day1/partition=0/events+0+0000000000.zstd.parquet");
    assertThat(PartitionLog.partitions(store, "topics/")).containsExactly(Lander.PARTITION);
    assertThat(
            new Verifier(TableOpener.folders(new TablePath(store, "topics/day1/")), 0L)
                .run()
                .problems())
        .isEmpty();
  }

  @Test
  void aWorkerThatHidesItsConsumerMustBeToldWhichTransactionsToRead() {
    produce(0, 2);
    worker.showsConsumer = false;
    assertThatThrownBy(() -> worker.start(BYTES))
        .hasMessageContaining("Set consumer.override.isolation.level=read_committed");
    assertThat(files()).isEmpty();
    worker.start(BYTES, "consumer.override.isolation.level=read_committed").drain();
    assertThat(rows()).hasSize(2);
  }
}
