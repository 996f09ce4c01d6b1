package io.winnow.connect;

import static org.assertj.core.api.Assertions.assertThat;

import io.opentelemetry.proto.logs.v1.LogsData;
import io.opentelemetry.proto.logs.v1.ScopeLogs;
import io.winnow.format.Fixtures;
import io.winnow.lake.Lander;
import java.io.IOException;
import java.time.Instant;
import java.util.HexFormat;
import java.util.Map;
import org.apache.commons.lang3.StringUtils;
import org.apache.kafka.common.record.TimestampType;
import org.apache.kafka.connect.header.ConnectHeaders;
import org.apache.kafka.connect.sink.SinkRecord;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Records as registries' serializers frame them, and registries that misbehave. */
class FramingTest extends SinkCase {
  private static final String TWO_MESSAGES =
      "syntax = \"proto3\"; message A { int32 a = 1; } message B { int32 b = 1; }";
  private FakeRegistry registry;
  private String url;

  @BeforeEach
  void startRegistry() throws IOException {
    registry = new FakeRegistry();
    url = "schema.registry.url=" + registry.url();
  }

  @AfterEach
  void stopRegistry() {
    registry.close();
  }

  private static byte[] hex(String text) {
    return HexFormat.of().parseHex(text.replace(" ", ""));
  }

  private void produceHex(String... values) {
    for (int i = 0; i < values.length; i++) worker.produce(record(0, i, hex(values[i]), 0));
  }

  @Test
  void aKeysSchemaIdMayBeInAHeader() {
    registry.answers.put("/schemas/ids/1", Map.of("schema", EVENT.toString()));
    registry.answers.put("/schemas/ids/2", Map.of("schema", "\"long\""));
    worker.produce(
        new SinkRecord(
            "events",
            0,
            null,
            hex("0e"),
            null,
            hex("00 00000001 0200"),
            0,
            0L,
            TimestampType.CREATE_TIME,
            new ConnectHeaders().addBytes("__key_schema_id", hex("00 00000002"))));
    worker.start(url, "key.format=avro", "kafka.columns=key").drain();
    assertThat(rows()).hasToString("[{id=1, kind=null, _kafka_key=7}]");
  }

  @Test
  void apicuriosMessageIsFoundWithOrWithoutItsReferenceAndIndexes() {
    for (int id = 1; id <= 2; id++) {
      registry.answers.put(
          "/apis/registry/v3/ids/contentIds/" + id,
          id == 1 ? TWO_MESSAGES : "syntax = \"proto3\"; message C { int32 c = 1; }");
      registry.answers.put("/apis/registry/v3/ids/contentIds/" + id + "/references", "[]");
    }
    produceHex(
        "00 00000001 030a0142 0801",
        "00 00000001 0202 0802",
        "00 00000001 030a0142 0202 0803",
        "00 00000002 0804",
        "00 00000001 0805");
    worker
        .start(url + "/apis/registry/v3", "schema.registry.type=apicurio", "errors.tolerance=all")
        .drain();
    assertThat(Fixtures.loose(rows())).hasToString("[{b=1}, {b=2}, {b=3}, {c=4}]");
    assertThat(worker.deadLetters)
        .singleElement()
        .asString()
        .contains("offset 4", "send-type-ref=true");
  }

  /** In order of their names, the messages are Order, Order.AttrsEntry and Order.Line. */
  @Test
  void gluesIndexCountsAMapsEntryUnderTheNameThatProtocGivesIt() {
    registry.answers.put(
        "/",
        Map.of(
            "DataFormat",
            "PROTOBUF",
            "SchemaDefinition",
            "syntax = \"proto3\"; message Order { map<string, int32> attrs = 1; message Line { int32 count = 1; } }"));
    produceHex("0300 000102030405060708090a0b0c0d0e0f 02 0807");
    worker
        .start(
            url,
            "schema.registry.type=glue",
            "s3.region=eu-west-1",
            "aws.access.key.id=id",
            "aws.secret.access.key=secret")
        .drain();
    assertThat(rows()).hasToString("[{count=7}]");
  }

  @Test
  void anAnswerPastTheLimitIsCutOffAndAskedForAgain() {
    registry.answers.put("/schemas/ids/1", "x".repeat(17 << 20));
    produceHex("00 00000001 0200");
    assertThat(logOf(() -> worker.start(url).pollUntil(() -> (Long) worker.metric("Retries") > 0)))
        .contains("larger than the limit of 16 MiB");
    registry.answers.put("/schemas/ids/1", Map.of("schema", EVENT.toString()));
    worker.pollUntil(
        () -> worker.clock.addAndGet(60_000) > 0 && worker.metric("RecordsCommitted").equals(1L));
    assertThat(Lander.ids(table)).containsExactly(1L);
  }

  @Test
  void aLogWithoutATimeTakesItsObservedTimeOrElseKafkas() {
    long noon = Instant.parse("2024-12-30T12:00:00Z").toEpochMilli();
    LogsData.Builder batch = LogsData.newBuilder();
    ScopeLogs.Builder scope = batch.addResourceLogsBuilder().addScopeLogsBuilder();
    scope.addLogRecordsBuilder().setObservedTimeUnixNano(noon * 1_000_000);
    scope
        .addLogRecordsBuilder()
        .setTimeUnixNano((noon - 3_600_000) * 1_000_000)
        .setObservedTimeUnixNano(noon * 1_000_000);
    scope.addLogRecordsBuilder().setSeverityText("untimed");
    worker.produce(record(0, 0, batch.build().toByteArray(), noon + 3_600_000));
    worker
        .start(
            "value.format=protobuf",
            "value.message=opentelemetry.proto.collector.logs.v1.ExportLogsServiceRequest",
            "partitioner.class=hourly",
            "timestamp.extractor=RecordField",
            "timestamp.field=time_unix_nano",
            "timestamp.unit=nanoseconds")
        .drain();
    assertThat(files())
        .map(key -> StringUtils.substringBetween(key, "hour=", "/"))
        .containsExactly("11", "12", "13");
    assertThat(rows().get(1).toString()).startsWith("{time_unix_nano=" + noon * 1_000_000);
  }

  @ParameterizedTest
  @CsvSource({"a.other?,true", "secret?,false"})
  void unknownFieldsAreKeptUnlessAMaskMayMeanThem(String excluded, boolean kept) {
    registry.answers.put(
        "/schemas/ids/1", Map.of("schemaType", "PROTOBUF", "schema", TWO_MESSAGES));
    produceHex("00 00000001 00 0801 120178");
    worker.start(url, "columns.exclude=" + excluded).drain();
    assertThat(rows()).hasToString(kept ? "[{a=1, _unknown={=EgF4}}]" : "[{a=1}]");
  }
}
