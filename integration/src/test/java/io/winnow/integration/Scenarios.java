package io.winnow.integration;

import static io.winnow.format.Fixtures.config;
import static io.winnow.format.Fixtures.duck;
import static io.winnow.format.Fixtures.schema;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.winnow.format.avro.AvroFiles;
import io.winnow.format.settings.WriterSettings;
import io.winnow.integration.stack.Await;
import io.winnow.integration.stack.LocalStack;
import io.winnow.integration.stack.Registry;
import io.winnow.integration.stack.Rest;
import io.winnow.integration.stack.S3Server;
import io.winnow.integration.stack.Topics;
import io.winnow.lake.table.Table;
import io.winnow.lake.table.TableOpener;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.generic.GenericRecordBuilder;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;

/**
 * Three typical configs of Confluent's sink with only the class changed, run over REST on any
 * deployment.
 */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class Scenarios {
  static final Schema ORDER =
      schema(
          """
      {'type':'record','name':'Order','fields':[{'name':'id','type':'long'},{'name':'land','type':['null','string']},
       {'name':'items','type':{'type':'array','items':'string'}},{'name':'note','type':['null','string']}]}""");
  private static final long TEN_O_CLOCK = Instant.parse("2024-12-30T10:00:00Z").toEpochMilli();

  Rest rest;
  Topics topics;
  int s3Port;
  int orderId;

  /** How the worker reaches the store and the registry, and its value converter. */
  Map<String, String> deployment;

  @TempDir Path dir;

  static GenericRecord order(long id) {
    return new GenericRecordBuilder(ORDER)
        .set("id", id)
        .set("land", Arrays.asList("de", "fr", null).get((int) id % 3))
        .set("items", List.of("a", "b" + id))
        .set("note", null)
        .build();
  }

  ProducerRecord<byte[], byte[]> record(String topic, int id) {
    return new ProducerRecord<>(
        topic,
        0,
        TEN_O_CLOCK + id * 1_200_000L,
        null,
        Registry.wire(orderId, AvroFiles.encode(ORDER, order(id))));
  }

  void produce(String topic, int from, int to) {
    if (from == 0) topics.create(topic, 1);
    topics.send(IntStream.range(from, to).mapToObj(id -> record(topic, id)));
  }

  Map<String, String> connector(String topic, String... settings) {
    Map<String, String> config = new HashMap<>(deployment);
    config.putAll(
        config(
            "connector.class=io.winnow.connect.WinnowSinkConnector",
            "topics=" + topic,
            "storage.class=io.confluent.connect.s3.storage.S3Storage",
            "format.class=" + WriterSettings.CONFLUENT_PARQUET));
    config.putAll(config(settings));
    return config;
  }

  void drain(String connector, long offsets) {
    Await.until(
        connector + " to reach " + offsets,
        90,
        () -> {
          assertThat(rest.failure(connector)).isEmpty();
          return topics.committed(connector) == offsets;
        });
  }

  Table table(String topic) {
    return TableOpener.openAnyPart("s3://lake/topics/" + topic, S3Server.settings(s3Port));
  }

  List<String> files(String topic) {
    try (Table table = table(topic)) {
      return table.files().stream()
          .map(file -> file.key().substring(table.path().folder().length()))
          .toList();
    }
  }

  /** A query's first column, from DuckDB with no view and no option; FILES stands for the table. */
  List<String> query(String topic, String sql) {
    try (Table table = table(topic)) {
      return duck(
          sql.replace(
              "FILES",
              "'"
                  + LocalStack.download(table, dir.resolve(UUID.randomUUID().toString()))
                  + "/**/*.parquet'"));
    }
  }

  @Test
  void hourlyByRecordTime() {
    produce("hourly", 0, 6);
    rest.put(
        "hourly",
        connector(
            "hourly",
            "partitioner.class=io.confluent.connect.storage.partitioner.TimeBasedPartitioner",
            "path.format='year'=YYYY/'month'=MM/'day'=dd/'hour'=HH",
            "partition.duration.ms=3600000",
            "timestamp.extractor=Record",
            "locale=en-US",
            "timezone=Europe/Berlin",
            "flush.size=3",
            "rotate.interval.ms=3600000"));
    drain("hourly", 6);
    assertThat(files("hourly"))
        .containsExactly(
            "year=2024/month=12/day=30/hour=11/hourly+0+0000000000.snappy.parquet",
            "year=2024/month=12/day=30/hour=12/hourly+0+0000000003.snappy.parquet");
    assertThat(query("hourly", "select (id, items, note, hour)::varchar from FILES where id = 4"))
        .containsExactly("(4, [a, b4], NULL, 12)");
    rest.delete("hourly");
  }

  @Test
  void byField() {
    produce("field", 0, 6);
    rest.put(
        "field",
        connector(
            "field",
            "partitioner.class=io.confluent.connect.storage.partitioner.FieldPartitioner",
            "partition.field.name=land",
            "flush.size=6",
            "schema.compatibility=BACKWARD"));
    drain("field", 6);
    assertThat(files("field"))
        .containsExactly(
            "land=de/field+0+0000000000.snappy.parquet",
            "land=fr/field+0+0000000001.snappy.parquet",
            "land=null/field+0+0000000002.snappy.parquet");
    assertThat(query("field", "select id from FILES where land = 'fr' order by id"))
        .containsExactly("1", "4");
    rest.delete("field");
  }

  @Test
  void scheduledRotationWithADeadLetterQueue() {
    produce("scheduled", 0, 2);
    topics.send(
        Stream.of(
            new ProducerRecord<>("scheduled", "{}".getBytes(UTF_8)),
            record("scheduled", 2),
            new ProducerRecord<>("scheduled", new byte[] {9})));
    rest.put(
        "scheduled",
        connector(
            "scheduled",
            "flush.size=100000",
            "rotate.schedule.interval.ms=1000",
            "timezone=UTC",
            "errors.tolerance=all",
            "errors.deadletterqueue.topic.name=rejected",
            "errors.deadletterqueue.topic.replication.factor=1",
            "consumer.override.auto.offset.reset=earliest"));
    drain("scheduled", 5);
    assertThat(query("scheduled", "select id from FILES order by id"))
        .containsExactly("0", "1", "2");
    assertThat(topics.end("rejected")).isEqualTo(2);
    rest.delete("scheduled");
  }
}
