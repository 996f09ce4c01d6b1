package io.winnow.connect;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.protobuf.ByteString;
import com.google.protobuf.DescriptorProtos.FileDescriptorSet;
import com.google.protobuf.Descriptors.FileDescriptor;
import io.opentelemetry.proto.collector.logs.v1.ExportLogsServiceRequest;
import io.opentelemetry.proto.common.v1.AnyValue;
import io.opentelemetry.proto.common.v1.KeyValue;
import io.opentelemetry.proto.trace.v1.ResourceSpans;
import io.opentelemetry.proto.trace.v1.ScopeSpans;
import io.opentelemetry.proto.trace.v1.TracesData;
import io.winnow.format.Documents;
import io.winnow.format.Fixtures;
import io.winnow.format.proto.ProtoDescriptors;
import io.winnow.format.query.Filter;
import io.winnow.format.read.Selection;
import io.winnow.lake.Lander;
import io.winnow.lake.commit.CommitLogs;
import io.winnow.lake.commit.Counts;
import io.winnow.lake.metadata.TablePath;
import io.winnow.lake.table.TableOpener;
import io.winnow.lake.table.TableScan;
import io.winnow.lake.upkeep.verify.Verifier;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import java.util.zip.GZIPInputStream;
import org.apache.kafka.connect.data.SchemaAndValue;
import org.apache.kafka.connect.json.JsonConverter;
import org.apache.kafka.connect.sink.SinkRecord;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Each wire format and registry through the real task. */
class InputsTest extends SinkCase {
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

  private void produceHex(String... values) {
    for (int i = 0; i < values.length; i++)
      worker.produce(record(0, i, HexFormat.of().parseHex(values[i].replace(" ", "")), 0));
  }

  @Test
  void jsonAsBytesOrStringsGivesTheTableThatJsonConverterGives() throws IOException {
    List<String> lines;
    try (InputStream in =
        new GZIPInputStream(Files.newInputStream(Fixtures.realInput("github-webhooks.jsonl.gz")))) {
      lines = new String(in.readAllBytes(), UTF_8).lines().toList();
    }
    try (JsonConverter converter = new JsonConverter()) {
      converter.configure(Map.of("schemas.enable", "false"), false);
      for (int i = 0; i < lines.size(); i++) {
        byte[] bytes = lines.get(i).getBytes(UTF_8);
        worker.produce(record(0, i, i % 2 == 0 ? bytes : lines.get(i), 0));
        worker.produce(
            new SinkRecord(
                "converted",
                0,
                null,
                null,
                null,
                converter.toConnectData("converted", bytes).value(),
                i));
      }
    }
    worker.start("value.format=json", "flush.size=50", SPLIT).drain();
    assertThat(Fixtures.columns(store.get("topics/events/_common_metadata")))
        .hasSizeGreaterThan(2000)
        .containsExactlyInAnyOrderElementsOf(
            Fixtures.columns(store.get("topics/converted/_common_metadata")));
    assertThat(
            rows()
                .equals(
                    Fixtures.plain(
                        new TableScan(
                            TableOpener.folders(new TablePath(store, "topics/converted/")),
                            Selection.ALL,
                            Filter.none()))))
        .isTrue();
  }

  @Test
  void confluentsIndexesChooseTheMessageAndItsImportsAreFetched() {
    registry.answers.put(
        "/schemas/ids/1",
        Map.of(
            "schemaType",
            "PROTOBUF",
            "references",
            List.of(Map.of("name", "shop/money.proto", "subject", "money", "version", 1)),
            "schema",
            "syntax = \"proto3\"; import \"shop/money.proto\"; message A { int32 a = 1; } message B { message C { shop.Money price = 1; } }"));
    registry.answers.put(
        "/subjects/money/versions/1",
        Map.of("schema", "syntax = \"proto3\"; package shop; message Money { int64 cents = 1; }"));
    registry.answers.put(
        "/schemas/ids/2",
        Map.of(
            "schemaType",
            "JSON",
            "schema",
            "{\"properties\":{\"on\":{\"type\":\"string\",\"format\":\"date\"}}}"));
    produceHex(
        "00 00000001 00 0807 1001",
        "00 00000001 040200 0a020863",
        "00 00000001 020a",
        "00 00000002" + HexFormat.of().formatHex("{\"on\":\"2021-09-13\"}".getBytes(UTF_8)));
    worker.start(url, "errors.tolerance=all").drain();
    assertThat(Fixtures.loose(rows()))
        .hasToString("[{a=7, _unknown={=EAE=}}, {price={cents=99}}, {on=2021-09-13}]");
    assertThat(worker.deadLetters)
        .singleElement()
        .asString()
        .contains("offset 2: it names a message that schema id 1 does not have");
    assertThat(worker.metric("UnknownFields")).isEqualTo(1L);
  }

  @Test
  void aDescriptorSetNeedsNoRegistry() {
    FileDescriptor file =
        ProtoDescriptors.ofSchema(
            "syntax = \"proto3\"; package p; message A { int64 id = 1; map<string, string> m = 2; }",
            Map.of());
    produceHex("0805 12060a016b120176");
    worker
        .start(
            "value.format=protobuf",
            "value.message=p.A",
            "partitioner.class=field",
            "partition.field.name=m.k",
            "value.descriptor=base64:"
                + Base64.getEncoder()
                    .encodeToString(
                        FileDescriptorSet.newBuilder()
                            .addFile(file.toProto())
                            .build()
                            .toByteArray()))
        .drain();
    assertThat(files()).containsExactly("events/m.k=v/events+0+0000000000.zstd.parquet");
    assertThat(rows()).singleElement().hasToString("{id=5, m={k=v}}");
  }

  private static KeyValue attribute(String key, String value) {
    return KeyValue.newBuilder()
        .setKey(key)
        .setValue(AnyValue.newBuilder().setStringValue(value))
        .build();
  }

  private static byte[] spans(long... seconds) {
    TracesData.Builder batch = TracesData.newBuilder();
    ResourceSpans.Builder resource = batch.addResourceSpansBuilder();
    resource.getResourceBuilder().addAttributes(attribute("service.name", "shop"));
    ScopeSpans.Builder scope = resource.addScopeSpansBuilder().setSchemaUrl("v1");
    scope.getScopeBuilder().setName("http");
    for (long second : seconds)
      scope
          .addSpansBuilder()
          .setTraceId(ByteString.fromHex("0af7"))
          .setName("GET")
          .setStartTimeUnixNano(second * 1_000_000_000)
          .addAttributes(attribute("url.path", "/" + second))
          .addAttributes(
              KeyValue.newBuilder()
                  .setKey("user.id")
                  .setValue(AnyValue.newBuilder().setIntValue(42)));
    return batch.build().toByteArray();
  }

  @Test
  void aBatchOfSpansIsOneRecordOfManyRowsAndLandsWholeOrNotAtAll() {
    List<byte[]> batches = List.of(spans(1, 3601, 2), spans(), spans(3, -1), spans(4));
    IntStream.range(0, 4).forEach(i -> worker.produce(record(0, i, batches.get(i), 0)));
    worker
        .start(
            "value.format=protobuf",
            "value.message=opentelemetry.proto.collector.trace.v1.ExportTraceServiceRequest",
            "errors.tolerance=all",
            "partitioner.max.open.files=1",
            "partitioner.class=hourly",
            "timestamp.extractor=RecordField",
            "timestamp.field=start_time_unix_nano",
            "timestamp.unit=nanoseconds",
            "map.shredding.columns=attributes,resource.attributes",
            "map.shredding.keys=attributes:url.path",
            "kafka.columns=offset",
            "columns.hash=attributes['user.id']",
            "columns.hash.secret=key")
        .drain();
    List<JsonNode> rows = rows().stream().<JsonNode>map(Documents.JSON::valueToTree).toList();
    assertThat(rows)
        .map(
            row ->
                row.at("/attributes/url.path/string_value").asText()
                    + " at "
                    + row.path("_kafka_offset"))
        .containsExactly("/1 at 0", "/2 at 0", "/4 at 3", "/3601 at 0");
    assertThat(
            Stream.of(
                    "/trace_id",
                    "/resource/attributes/service.name/string_value",
                    "/scope/name",
                    "/scope_schema_url",
                    "/kind",
                    "/attributes/user.id/string_value")
                .map(path -> rows.get(0).at(path).asText()))
        .containsExactly(
            "0af7", "shop", "http", "v1", "SPAN_KIND_UNSPECIFIED", MaskTest.hmac("42"));
    assertThat(Fixtures.columns(store.get("topics/" + files().get(0))))
        .contains("attributes__url_path.string_value");
    assertThat(worker.deadLetters)
        .singleElement()
        .asString()
        .contains("offset 2: field start_time_unix_nano");
    assertThat(
            CommitLogs.of(store, "topics/", Lander.PARTITION)
                .read()
                .orElseThrow()
                .progress()
                .totals()
                .counts())
        .isEqualTo(new Counts(4, 2, 4, 1, 1));
    assertThat(new Verifier(table, 0L).run().problems()).isEmpty();
  }

  @Test
  void aLogRecordKeepsANestedBody() {
    ExportLogsServiceRequest.Builder batch = ExportLogsServiceRequest.newBuilder();
    batch
        .addResourceLogsBuilder()
        .addScopeLogsBuilder()
        .addLogRecordsBuilder()
        .getBodyBuilder()
        .getKvlistValueBuilder()
        .addValues(attribute("msg", "hello"));
    worker.produce(record(0, 0, batch.build().toByteArray(), 0));
    worker
        .start("value.format=protobuf", "value.message=opentelemetry.proto.logs.v1.LogsData")
        .drain();
    assertThat(
            Documents.JSON
                .valueToTree(rows())
                .at("/0/body/kvlist_value/values/msg/string_value")
                .asText())
        .isEqualTo("hello");
  }

  @ParameterizedTest
  @CsvSource({
    "v2,,00 0000000000000007,globalIds",
    "v3,,00 00000007,contentIds",
    "v2,4,00 00000007,globalIds"
  })
  void apicuriosIdsHaveFourBytesOrEight(String version, String bytes, String prefix, String ids) {
    String api = "/apis/registry/" + version;
    registry.answers.putAll(
        Map.of(
            api + "/ids/" + ids + "/7",
                "{\"type\":\"record\",\"name\":\"Outer\",\"fields\":[{\"name\":\"event\",\"type\":\"Event\"}]}",
            api + "/ids/" + ids + "/7/references",
                List.of(Map.of("artifactId", "event", "version", "1", "name", "Event")),
            api + "/groups/default/artifacts/event/versions/1/references", List.of(),
            api
                    + "/groups/default/artifacts/event/versions/1"
                    + (version.equals("v3") ? "/content" : ""),
                EVENT.toString()));
    produceHex(prefix + "0400");
    worker
        .start(
            url + api,
            "schema.registry.type=apicurio",
            "apicurio.registry.id.bytes=" + Objects.toString(bytes, ""))
        .drain();
    assertThat(rows()).singleElement().hasToString("{event={id=2, kind=null}}");
  }

  @Test
  void glueIsAskedWithASignedRequest() {
    registry.answers.put("/", Map.of("DataFormat", "AVRO", "SchemaDefinition", EVENT.toString()));
    String id = "000102030405060708090a0b0c0d0e0f";
    // The second is 06 00 as zlib compresses it.
    produceHex("0300" + id + "0400", "0305" + id + "789c63630000000e0007", "0305" + id + "789c");
    worker
        .start(
            url,
            "schema.registry.type=glue",
            "s3.region=eu-west-1",
            "aws.access.key.id=id",
            "aws.secret.access.key=hunter2",
            "errors.tolerance=all")
        .drain();
    assertThat(Lander.ids(table)).containsExactly(2L, 3L);
    assertThat(worker.deadLetters)
        .singleElement()
        .asString()
        .contains("offset 2: its compressed payload is damaged");
    assertThat(registry.requests)
        .singleElement()
        .asString()
        .contains(
            "Credential=id/",
            "/eu-west-1/glue/aws4_request",
            "AWSGlue.GetSchemaVersion",
            "00010203-0405-0607-0809-0a0b0c0d0e0f")
        .doesNotContain("hunter2");
  }

  @Test
  void oneOAuthTokenServesSeveralSchemas() {
    registry.answers.putAll(
        Map.of(
            "/token",
            Map.of("access_token", "t0k", "expires_in", 3600),
            "/schemas/ids/1",
            Map.of("schema", EVENT.toString()),
            "/schemas/ids/2",
            Map.of("schema", EVENT.toString())));
    produceHex("00 00000001 0000", "00 00000002 0200");
    worker
        .start(
            url,
            "bearer.auth.credentials.source=OAUTHBEARER",
            "bearer.auth.issuer.endpoint.url=" + registry.url() + "/token",
            "bearer.auth.client.id=user",
            "bearer.auth.client.secret=secret",
            "bearer.auth.scope=read schemas",
            "bearer.auth.logical.cluster=lsrc-1")
        .drain();
    assertThat(Lander.ids(table)).containsExactly(0L, 1L);
    assertThat(registry.requests.get(0))
        .contains(
            "POST /token",
            "Basic dXNlcjpzZWNyZXQ=",
            "grant_type=client_credentials&scope=read%20schemas");
    assertThat(registry.requests.subList(1, registry.requests.size()))
        .hasSize(2)
        .allMatch(request -> request.contains("Bearer t0k") && request.contains("lsrc-1"));
  }

  @Test
  void otherPartitionsGoOnWhileTheRegistryHangs() {
    CompletableFuture<Void> healed = new CompletableFuture<>();
    registry.answers.put("/schemas/ids/1", Map.of("schema", EVENT.toString()));
    registry.before = (path, body) -> healed.join();
    produceHex("00 00000001 0000");
    worker.produce(record(1, 0, Map.of("id", 1L), 0));
    worker
        .start(url, "flush.size=1")
        .pollUntil(
            () -> !registry.requests.isEmpty() && worker.metric("RecordsCommitted").equals(1L));
    assertThat(worker.metric("Retries")).as("no call has timed out").isEqualTo(0L);
    healed.complete(null);
    worker.drain();
    assertThat(Lander.ids(table)).containsExactly(0L, 1L);
  }

  private void produceDebezium(int offset) {
    try (JsonConverter converter = new JsonConverter()) {
      converter.configure(Map.of(), false);
      SchemaAndValue value =
          converter.toConnectData(
              "events",
              """
          {'schema':{'type':'struct','fields':[{'field':'at','type':'string','optional':true,'name':'io.debezium.time.ZonedTimestamp'},
           {'field':'n','type':'struct','optional':true,'name':'io.debezium.data.VariableScaleDecimal','fields':[{'field':'scale','type':'int32'},{'field':'value','type':'bytes'}]}]},
           'payload':{'at':'2021-09-13T12:15:30.000001+02:00','n':{'scale':3,'value':'MDk='}}}"""
                  .replace('\'', '"')
                  .getBytes(UTF_8));
      worker.produce(
          new SinkRecord("events", 0, null, null, value.schema(), value.value(), offset));
    }
  }

  @Test
  void debeziumsZonedTimesAndVariableDecimalsAreUsableInANewTable() {
    produceDebezium(0);
    worker.start().drain();
    produceDebezium(1);
    worker.start().drain();
    assertThat(rows())
        .hasSize(2)
        .containsOnly(Map.of("at", "2021-09-13T10:15:30.000001Z", "n", "12.345"));
  }

  @Test
  void aTableThatHasThemUnconvertedKeepsItsColumns() {
    produceDebezium(0);
    worker.start(CONFLUENT, "flush.size=1").drain();
    produceDebezium(1);
    worker.start().drain();
    assertThat(Fixtures.columns(store.get("topics/events/_common_metadata")))
        .containsExactly("at", "n.scale", "n.value");
    assertThat(rows()).hasSize(2);
  }
}
