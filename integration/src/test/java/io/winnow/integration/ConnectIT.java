package io.winnow.integration;

import static io.winnow.format.Fixtures.columns;
import static io.winnow.format.Fixtures.writeWithParquetAvro;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.winnow.integration.stack.Await;
import io.winnow.integration.stack.Registry;
import io.winnow.integration.stack.Runtimes;
import io.winnow.integration.stack.StructConverter;
import io.winnow.integration.stack.Topics;
import io.winnow.lake.table.Table;
import io.winnow.lake.upkeep.verify.Verifier;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * The scenarios on the newest worker, from Structs, and what only a real broker and worker can
 * show.
 */
class ConnectIT extends LocalScenarios {
  private static final String QUICK = "rotate.max.age.ms=200";
  private static final String BYTES =
      "value.converter=org.apache.kafka.connect.converters.ByteArrayConverter";
  private static final String TRANSFORMS = "org.apache.kafka.connect.transforms.";

  @BeforeAll
  void start() throws IOException {
    String converter =
        Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
            .filter(
                jar ->
                    jar.matches(
                        ".*(integration.target.(classes|winnow)|winnow-format-[\\d.]+jar|apicurio|[/\\\\]avro-|jackson|commons-(lang3|compress|io|codec)).*"))
            .collect(joining(File.pathSeparator));
    start(
        "connect",
        Map.of("converter", converter, "debezium", Runtimes.classpath("debezium")),
        StructConverter.class.getName());
  }

  @AfterEach
  void deleteConnectors() {
    rest.call("GET", "/connectors", null).forEach(name -> rest.delete(name.asText()));
  }

  private String failure(String connector) {
    Await.until(connector + " to fail", 60, () -> rest.failure(connector).isPresent());
    return rest.failure(connector).orElseThrow();
  }

  private List<String> ids(String topic) {
    return query(topic, "select id from FILES order by id");
  }

  @Test
  void validateReportsEachBadValueOnItsField() {
    JsonNode answer =
        rest.call(
            "PUT",
            "/connector-plugins/WinnowSinkConnector/config/validate",
            connector("t", "name=v", "parquet.codec=rar", "flush.sise=1"));
    assertThat(
            answer
                .path("configs")
                .valueStream()
                .map(config -> config.path("value"))
                .filter(value -> !value.path("errors").isEmpty())
                .map(value -> value.path("name").asText()))
        .containsExactlyInAnyOrder("parquet.codec", "flush.sise");
  }

  @Test
  void badInputStopsTheTaskAtItsOffsetAndNothingIsLost() {
    produce("bad", 0, 2);
    topics.send(Stream.of(new ProducerRecord<>("bad", Registry.wire(404, new byte[1]))));
    rest.put("bad", connector("bad", BYTES));
    assertThat(failure("bad")).contains("topic bad partition 0 offset 2: unknown schema id 404");
    assertThat(ids("bad")).containsExactly("0", "1");
  }

  @Test
  void aMissingBucketOrAWrongKeyFailsTheTaskAndNoSecretIsLogged() {
    produce("denied", 0, 1);
    rest.put("bucket", connector("denied", "s3.bucket.name=absent"));
    assertThat(failure("bucket")).contains("NoSuchBucket");
    rest.put("key", connector("denied", "aws.secret.access.key=hunter2"));
    assertThat(failure("key")).contains("403");
    assertThat(worker.process().output())
        .doesNotContain("hunter2", deployment.get("aws.secret.access.key"));
  }

  @Test
  void markersAbortedAndDroppedRecordsLeaveNoLag() {
    topics.create("txn", 1);
    try (KafkaProducer<byte[], byte[]> producer =
        topics.producer(Map.of("transactional.id", "t"))) {
      producer.initTransactions();
      for (int id = 0; id < 4; id++) {
        producer.beginTransaction();
        Topics.get(producer.send(id == 3 ? new ProducerRecord<>("txn", null) : record("txn", id)));
        if (id == 1) producer.abortTransaction();
        else producer.commitTransaction();
      }
    }
    rest.put(
        "txn",
        connector(
            "txn",
            QUICK,
            "consumer.override.isolation.level=read_committed",
            "transforms=drop",
            "transforms.drop.type=" + TRANSFORMS + "Filter",
            "transforms.drop.predicate=delete",
            "predicates=delete",
            "predicates.delete.type=" + TRANSFORMS + "predicates.RecordIsTombstone"));
    drain("txn", 8);
    assertThat(ids("txn")).containsExactly("0", "2");
  }

  @Test
  void alteredAndResetOffsetsAreReadAgainIntoNewKeys() {
    produce("moved", 0, 3);
    rest.put("moved", connector("moved", QUICK));
    drain("moved", 3);
    rest.stop("moved");
    rest.call(
        "PATCH",
        "/connectors/moved/offsets",
        Map.of(
            "offsets",
            List.of(
                Map.of(
                    "partition",
                    Map.of("kafka_topic", "moved", "kafka_partition", 0),
                    "offset",
                    Map.of("kafka_offset", 2)))));
    rest.call("PUT", "/connectors/moved/resume", null);
    drain("moved", 3);
    assertThat(ids("moved")).containsExactly("0", "1", "2", "2");
    rest.stop("moved");
    rest.call("DELETE", "/connectors/moved/offsets", null);
    rest.call("PUT", "/connectors/moved/resume", null);
    drain("moved", 3);
    assertThat(ids("moved")).containsExactly("0", "0", "1", "1", "2", "2", "2");
    try (Table table = table("moved")) {
      assertThat(new Verifier(table, 0L).run().problems()).isEmpty();
    }
  }

  @ParameterizedTest
  @CsvSource({"longer,9,false", "shorter,1,false", "byid,9,true"})
  void aTopicThatWasMadeAgainStopsTheTaskUntilOffsetsAreReset(
      String topic, int records, boolean admin) {
    produce(topic, 0, 3);
    rest.put(
        topic,
        connector(
            topic, QUICK, "kafka.admin.bootstrap.servers=" + (admin ? topics.bootstrap() : "")));
    drain(topic, 3);
    rest.stop(topic);
    Topics.get(topics.admin().deleteTopics(List.of(topic)).all());
    topics.create(topic, 1);
    produce(topic, 100, 100 + records);
    rest.call("PUT", "/connectors/" + topic + "/resume", null);
    assertThat(failure(topic)).contains("deleted and made again");
    rest.stop(topic);
    rest.call("DELETE", "/connectors/" + topic + "/offsets", null);
    rest.call("PUT", "/connectors/" + topic + "/resume", null);
    drain(topic, records);
    assertThat(ids(topic)).hasSize(3 + records).doesNotHaveDuplicates();
  }

  @Test
  void aSecondConnectorOnTheSameTableIsStopped() {
    produce("shared", 0, 3);
    rest.put("first", connector("shared", QUICK));
    drain("first", 3);
    rest.put("second", connector("shared", QUICK));
    assertThat(failure("second")).contains("belongs to the connector \"first\"");
    produce("shared", 3, 4);
    drain("first", 4);
    assertThat(ids("shared")).containsExactly("0", "1", "2", "3");
  }

  @Test
  void routersMergeAndSplitTopics() {
    produce("eu.sales", 0, 2);
    produce("us.sales", 0, 2);
    rest.put(
        "merge",
        connector(
            "eu.sales,us.sales",
            QUICK,
            "transforms=r",
            "transforms.r.type=" + TRANSFORMS + "RegexRouter",
            "transforms.r.regex=.*\\.(.*)",
            "transforms.r.replacement=$1",
            "flush.size=2"));
    drain("merge", 4);
    assertThat(files("sales"))
        .containsExactly(
            "partition=0/eu.sales+0+0000000000.snappy.parquet",
            "partition=0/us.sales+0+0000000000.snappy.parquet");
    produce("split", 0, 5);
    rest.put(
        "split",
        connector(
            "split",
            QUICK,
            BYTES,
            "transforms=r",
            "transforms.r.type=" + TRANSFORMS + "TimestampRouter",
            "transforms.r.timestamp.format=HH"));
    drain("split", 5);
    assertThat(ids("split-10")).containsExactly("0", "1", "2");
    assertThat(ids("split-11")).containsExactly("3", "4");
  }

  @Test
  void debeziumRecordsLandWithAndWithoutUnwrapping() {
    String row =
        "'type':'struct','optional':true,'name':'db.t.Value','fields':[{'field':'id','type':'int32'},{'field':'at','type':'int64','name':'io.debezium.time.MicroTimestamp'}]";
    String envelope =
        "{'schema':{'type':'struct','name':'db.t.Envelope','fields':[{'field':'before',"
            + row
            + "},{'field':'after',"
            + row
            + "},{'field':'op','type':'string'}]},'payload':%s}";
    topics.create("cdc", 1);
    topics.send(
        Stream.of("{'after':{'id':1,'at':5},'op':'c'}", "{'before':{'id':1,'at':5},'op':'d'}")
            .map(
                payload ->
                    new ProducerRecord<>(
                        "cdc",
                        envelope.replace("%s", payload).replace('\'', '"').getBytes(UTF_8))));
    String json = "value.converter=org.apache.kafka.connect.json.JsonConverter";
    rest.put("whole", connector("cdc", QUICK, json));
    rest.put(
        "unwrapped",
        connector(
            "cdc",
            QUICK,
            json,
            "format.class=",
            "topics.dir=topics/unwrapped",
            "transforms=u",
            "transforms.u.type=io.debezium.transforms.ExtractNewRecordState",
            "transforms.u.delete.tombstone.handling.mode=rewrite"));
    drain("whole", 2);
    drain("unwrapped", 2);
    assertThat(query("cdc", "select (op, before.id, after.at)::varchar from FILES order by op"))
        .containsExactly("(c, NULL, 5)", "(d, 1, NULL)");
    assertThat(
            query(
                "unwrapped/cdc",
                "select \"at\"::varchar || ' ' || __deleted from FILES order by 1"))
        .containsExactly("1970-01-01 00:00:00.000005 false", "1970-01-01 00:00:00.000005 true");
  }

  @Test
  void theOldSinksFilesAndWinnowsFormOneTable() throws IOException {
    produce("old", 0, 8);
    try (Table table = table("old")) {
      for (int start : new int[] {0, 3})
        table
            .store()
            .put(
                "topics/old/partition=0/old+0+000000000" + start + ".snappy.parquet",
                Files.readAllBytes(
                    writeWithParquetAvro(
                        dir.resolve("old.parquet"),
                        ORDER,
                        List.of(order(start), order(start + 1), order(start + 2)),
                        "codec=SNAPPY")));
    }
    assertThat(columns(Files.readAllBytes(dir.resolve("old.parquet"))))
        .as("a two-level list")
        .contains("items.array");
    // The old sink stored its second file, and died before it committed that file's offsets.
    Topics.get(
        topics
            .admin()
            .alterConsumerGroupOffsets(
                "connect-old", Map.of(new TopicPartition("old", 0), new OffsetAndMetadata(3)))
            .all());
    rest.put("old", connector("old", QUICK));
    drain("old", 8);
    assertThat(files("old")).last().isEqualTo("partition=0/old+0+0000000006.snappy.parquet");
    assertThat(query("old", "select items[2] from FILES order by id"))
        .containsExactly("b0", "b1", "b2", "b3", "b4", "b5", "b6", "b7");
  }

  @Test
  void theNewConsumerProtocolReadsOnlyCommittedRecordsToo() {
    assertThat(landTransactions("protocol", "consumer.override.group.protocol=consumer"))
        .containsExactly("0", "2");
  }
}
