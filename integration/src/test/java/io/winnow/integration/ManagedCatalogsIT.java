package io.winnow.integration;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import io.winnow.connect.IcebergReader;
import io.winnow.format.Documents;
import io.winnow.format.Fixtures;
import io.winnow.format.Slow;
import io.winnow.format.avro.AvroFiles;
import io.winnow.integration.stack.Await;
import io.winnow.integration.stack.Child;
import io.winnow.integration.stack.LocalStack;
import io.winnow.integration.stack.Registry;
import io.winnow.integration.stack.Rest;
import io.winnow.integration.stack.RestCatalogServer;
import io.winnow.integration.stack.Runtimes;
import io.winnow.integration.stack.S3Server;
import io.winnow.lake.Lander;
import io.winnow.lake.origin.FileName;
import io.winnow.lake.store.Backoff;
import io.winnow.lake.table.IcebergTable;
import io.winnow.lake.table.Table;
import io.winnow.lake.table.TableOpener;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.avro.Schema;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.commons.lang3.function.Failable;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.Snapshot;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import software.amazon.awssdk.auth.credentials.AwsSessionCredentials;
import software.amazon.awssdk.auth.credentials.StaticCredentialsProvider;
import software.amazon.awssdk.core.sync.RequestBody;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.model.S3Exception;
import software.amazon.awssdk.services.sts.model.Credentials;

/** The connectors of config/catalogs, against MinIO, which holds each of them to its policy. */
@Slow
class ManagedCatalogsIT {
  private static final Path EXAMPLES = Runtimes.HOME.resolve("config/catalogs");
  private static final Schema EVENT =
      Fixtures.schema(
          "{'type':'record','name':'R','fields':[{'name':'id','type':'long'},{'name':'tags','type':{'type':'map','values':'string'}}]}");

  /** What each operation needs, by each catalog's documentation or source. */
  private static final Map<String, Map<String, String>> NEEDS =
      Map.of(
          "s3-tables",
              Map.of(
                  "getConfig",
                  "GetTableBucket",
                  "loadNamespace",
                  "GetNamespace",
                  "createTable",
                  "CreateTable,PutTableData",
                  "loadTable",
                  "GetTableMetadataLocation,GetTableData",
                  "updateTable",
                  "UpdateTableMetadataLocation,PutTableData,GetTableData"),
          "polaris",
              Map.of(
                  "getConfig",
                  "",
                  "loadNamespace",
                  "NAMESPACE_LIST",
                  "createTable",
                  "TABLE_CREATE,TABLE_WRITE_DATA",
                  "loadTable",
                  "TABLE_WRITE_DATA",
                  "updateTable",
                  "TABLE_WRITE_DATA",
                  "loadView",
                  "VIEW_WRITE_PROPERTIES",
                  "createView",
                  "VIEW_CREATE",
                  "updateView",
                  "VIEW_WRITE_PROPERTIES"),
          "lakekeeper",
              Map.of(
                  "getConfig",
                  "",
                  "loadNamespace",
                  "create",
                  "createTable",
                  "create",
                  "loadTable",
                  "modify",
                  "updateTable",
                  "modify",
                  "loadView",
                  "modify",
                  "createView",
                  "create",
                  "updateView",
                  "modify"),
          "nessie",
              Map.of(
                  "getConfig",
                  "VIEW_REFERENCE",
                  "loadNamespace",
                  "READ_ENTITY_VALUE",
                  "createTable",
                  "CREATE_ENTITY,COMMIT_CHANGE_AGAINST_REFERENCE",
                  "loadTable",
                  "READ_ENTITY_VALUE",
                  "updateTable",
                  "UPDATE_ENTITY",
                  "sign",
                  "READ_ENTITY_VALUE,UPDATE_ENTITY",
                  "loadView",
                  "READ_ENTITY_VALUE",
                  "createView",
                  "CREATE_ENTITY",
                  "updateView",
                  "UPDATE_ENTITY"),
          "unity",
              Map.of(
                  "getConfig",
                  "USE CATALOG",
                  "loadNamespace",
                  "USE SCHEMA",
                  "createTable",
                  "CREATE TABLE",
                  "loadTable",
                  "SELECT,EXTERNAL USE SCHEMA",
                  "updateTable",
                  "MODIFY"));

  private static LocalStack stack;
  private static S3Server minio;
  private static RestCatalogServer server;
  private static ManagedCatalog managed;
  private static LocalStack.Worker worker;
  private static int schema;

  @BeforeAll
  static void start() throws IOException {
    Optional<Path> program = Programs.onPath("minio");
    assumeTrue(program.isPresent(), "there is no minio on the PATH");
    stack = new LocalStack();
    worker = newWorker();
    minio = S3Server.minio(program.orElseThrow(), stack.folder()).ready();
    server = new RestCatalogServer(stack.folder(), minio.port());
    new Rest("http://127.0.0.1:" + server.port())
        .call("POST", "/v1/namespaces", Map.of("namespace", List.of("lake")));
    managed = new ManagedCatalog(server.port(), minio.port());
    schema = stack.registry.register(EVENT);
    worker.ready();
  }

  private static LocalStack.Worker newWorker() throws IOException {
    return stack.worker(
        "connect",
        "workers",
        Child.small(512),
        Map.of(
            "offset.flush.interval.ms",
            "1000",
            "session.timeout.ms",
            "4000",
            "heartbeat.interval.ms",
            "1000",
            "consumer.session.timeout.ms",
            "4000",
            "consumer.heartbeat.interval.ms",
            "1000"));
  }

  @AfterAll
  static void stop() {
    Stream.of(managed, server, minio, stack)
        .filter(Objects::nonNull)
        .forEach(part -> Failable.run(part::close));
  }

  private static void produce(String topic, int from, int to) {
    if (from == 0) stack.topics.create(topic, 2);
    stack.topics.send(
        IntStream.range(from, to)
            .mapToObj(
                id ->
                    new ProducerRecord<>(
                        topic,
                        id % 2,
                        null,
                        Registry.wire(
                            schema,
                            AvroFiles.encode(
                                EVENT,
                                Fixtures.datum(
                                    EVENT, "{'id':%1$d,'tags':{'k':'v%1$d'}}".formatted(id)))))));
  }

  private static String policy(String catalog) throws IOException {
    try (Stream<Path> files = Files.list(EXAMPLES)) {
      return Files.readString(
          files
              .filter(file -> file.getFileName().toString().startsWith(catalog + "-policy."))
              .findFirst()
              .orElseThrow());
    }
  }

  /**
   * The statements on S3 of the example's policy, or else the manual's. MinIO knows a table bucket
   * as one that cannot be listed.
   */
  private static String bucketPolicy(String catalog) throws IOException {
    String text =
        policy(catalog).startsWith("{")
            ? policy(catalog)
            : DocsIT.blocks(Runtimes.HOME.resolve("docs/guides/production.md"), "json")
                .filter(block -> block.contains("Statement"))
                .findFirst()
                .orElseThrow();
    JsonNode policy = Documents.JSON.readTree(text);
    ArrayNode statements = (ArrayNode) policy.path("Statement");
    statements.removeIf(statement -> !statement.at("/Action/0").asText().startsWith("s3:"));
    if (text.contains("s3tables:PutTableData"))
      statements
          .addObject()
          .put("Effect", "Allow")
          .put("Resource", "arn:aws:s3:::" + ManagedCatalog.TABLE_BUCKET + "/*")
          .putArray("Action")
          .add("s3:GetObject")
          .add("s3:PutObject");
    return policy.toString();
  }

  /** The example, with the local servers for its hosts. */
  private static Map<String, String> connector(String catalog, String topic) throws IOException {
    Map<String, String> config = new TreeMap<>();
    Documents.JSON
        .readTree(EXAMPLES.resolve(catalog + ".json").toFile())
        .path("config")
        .forEachEntry(
            (name, value) ->
                config.put(name, value.asText().replaceFirst("^https://[^/]+", managed.url())));
    config.computeIfPresent(
        "iceberg.catalog.credential", (name, placeholder) -> ManagedCatalog.CREDENTIAL);
    managed.roles.put(catalog, bucketPolicy(catalog));
    config.putAll(
        Map.of(
            "name",
            topic,
            "topics",
            topic,
            "schema.registry.url",
            stack.registry.url(),
            "store.url",
            "http://127.0.0.1:" + minio.port(),
            "aws.access.key.id",
            "only-for-sts",
            "aws.secret.access.key",
            "only-for-sts-secret",
            "s3.credentials.provider.sts.url",
            managed.url(),
            "s3.credentials.provider.sts.role.arn",
            "arn:aws:iam::111122223333:role/" + catalog,
            "iceberg.control.commit.interval-ms",
            "500",
            "map.shredding.columns",
            "tags"));
    config.put("map.shredding.sample.records", "20");
    return config;
  }

  private static String winnow(Map<String, String> config, String... command) throws IOException {
    Path file = Files.writeString(stack.folder().resolve("connector.json"), Documents.text(config));
    return IcebergEnginesIT.winnow(ArrayUtils.addAll(command, "--config", file.toString()));
  }

  /** As the catalog's own server sees the table. */
  private static <T> T look(String table, Function<BaseTable, T> question) {
    Map<String, String> all = new HashMap<>(S3Server.settings(minio.port()));
    all.putAll(RestCatalogServer.settings(server.port()));
    try (Table opened = TableOpener.open("lake." + table, all)) {
      return question.apply(((IcebergTable) opened).load().api());
    }
  }

  private static void land(Map<String, String> config) {
    String name = config.get("name");
    produce(name, 0, 60);
    worker.rest().put(name, config);
    stack.drain(worker.rest(), name, 60, 60, committed -> {});
    produce(name, 60, 80);
    stack.drain(worker.rest(), name, 80, 60, committed -> {});
    worker.rest().delete(name);
  }

  @ParameterizedTest
  @ValueSource(strings = {"s3-tables", "polaris", "lakekeeper", "nessie", "unity"})
  void anExampleLandsWithinItsPolicy(String catalog) throws IOException {
    String topic = catalog.replace('-', '_');
    Map<String, String> config = connector(catalog, topic);
    config.putAll(Map.of("tasks.max", "2", "compaction.interval.ms", "300"));
    managed.operations.clear();
    land(config);
    assertThat(winnow(config, "verify", "lake." + topic)).contains("ok: 80 records");
    assertThat(winnow(config, "try", "--bootstrap-server", stack.topics.bootstrap()))
        .contains("existing table " + topic, "tags[\"k\"]", "0 problems");
    assertThat(managed.operations)
        .contains("createTable", "updateTable")
        .isSubsetOf(NEEDS.get(catalog).keySet());
    for (String operation : managed.operations)
      assertThat(policy(catalog)).contains(NEEDS.get(catalog).get(operation).split(","));
    assertThat(
            ManagedCatalogsIT.<List<Object>>look(topic, table -> IcebergReader.column(table, "id")))
        .containsExactlyInAnyOrderElementsOf(Lander.upTo(80));
    if (catalog.matches("s3-tables|unity"))
      assertThat(ManagedCatalogsIT.<Iterable<Snapshot>>look(topic, BaseTable::snapshots))
          .as("the catalog does its own upkeep")
          .allMatch(snapshot -> snapshot.operation().equals("append"));
  }

  @Test
  void glueHasItsWarehouseOutsideTheTopicsFolder() throws IOException {
    assumeTrue(Programs.onPath("moto_server").isPresent(), "there is no moto_server on the PATH");
    managed.gluePort = Child.freePort();
    try (Child moto =
        new Child(
            "moto",
            stack.folder().resolve("moto.log"),
            List.of("moto_server", "-H", "127.0.0.1", "-p", Integer.toString(managed.gluePort)),
            Map.of())) {
      moto.awaitPort(managed.gluePort);
      Map<String, String> config = connector("glue", "glue");
      config.put("iceberg.catalog.glue.endpoint", managed.url());
      managed.operations.clear();
      land(config);
      assertThat(winnow(config, "compact", "lake.glue")).contains("became 1");
      assertThat(winnow(config, "verify", "lake.glue")).contains("ok: 80 records");
      assertThat(policy("glue"))
          .contains(managed.operations.stream().map(Documents::quote).toList());
      assertThat(managed.operations).contains("glue:UpdateTable");
    }
  }

  private static int statusOfAWrite(Credentials credentials, String url) {
    try (S3Client client = S3Server.client(minio.port())) {
      client.putObject(
          r ->
              r.bucket(ManagedCatalog.BUCKET)
                  .key(url.split("/", 4)[3] + "/probe")
                  .overrideConfiguration(
                      c ->
                          c.credentialsProvider(
                              StaticCredentialsProvider.create(
                                  AwsSessionCredentials.create(
                                      credentials.accessKeyId(),
                                      credentials.secretAccessKey(),
                                      credentials.sessionToken())))),
          RequestBody.empty());
      return 200;
    } catch (S3Exception e) {
      return e.statusCode();
    }
  }

  @Test
  void nothingIsLostOrDoubledThroughRenewalsAKilledWorkerAndATokenOutage() throws IOException {
    Map<String, Map<String, String>> connectors =
        Map.of("vended", connector("polaris", "vended"), "signed", connector("nessie", "signed"));
    managed.lent.clear();
    connectors.forEach(
        (name, config) -> {
          config.putAll(
              Map.of(
                  "tasks.max",
                  "2",
                  "compaction.interval.ms",
                  "2000",
                  "iceberg.snapshots.min.age.ms",
                  "0",
                  "iceberg.snapshots.kept",
                  "4"));
          produce(name, 0, 50);
          worker.rest().put(name, config);
        });
    List<Child> workers = new ArrayList<>(List.of(worker.process()));
    int sent = 50;
    for (int wave = 0; wave < 50; wave++, sent += 50) {
      for (String name : connectors.keySet()) produce(name, sent, sent + 50);
      if (wave == 10) {
        worker.close();
        worker = newWorker().ready();
        workers.add(worker.process());
      }
      managed.tokensAreDown = wave >= 25 && wave < 45;
      Backoff.sleep(600);
    }
    for (var connector : connectors.entrySet()) {
      String name = connector.getKey();
      stack.drain(worker.rest(), name, sent, 120, committed -> {});
      String place = look(name, BaseTable::location);
      try (S3Client client = S3Server.client(minio.port())) {
        Await.until(
            "the first files to be merged, and to go with their snapshots",
            60,
            () -> {
              // Only newer snapshots make old ones expire.
              int end = (int) stack.topics.end(name);
              produce(name, end, end + 1);
              stack.drain(worker.rest(), name, end + 1, 60, committed -> {});
              return client
                  .listObjectsV2(
                      r ->
                          r.bucket(ManagedCatalog.BUCKET).prefix(place.split("/", 4)[3] + "/data/"))
                  .contents()
                  .stream()
                  .noneMatch(
                      object ->
                          object.key().contains("+0000000000+")
                              && !FileName.isCompacted(object.key()));
            });
      }
      int all = (int) stack.topics.end(name);
      worker.rest().delete(name);
      assertThat(
              ManagedCatalogsIT.<List<Object>>look(
                  name, table -> IcebergReader.column(table, "id")))
          .containsExactlyInAnyOrderElementsOf(Lander.upTo(all));
      assertThat(winnow(connector.getValue(), "verify", "lake." + name))
          .contains("ok: " + all + " records");
      assertThat(statusOfAWrite(managed.assume(bucketPolicy("polaris")), place))
          .as("with the connector's own credentials")
          .isEqualTo(403);
    }
    String place = look("vended", BaseTable::location);
    winnow(connectors.get("vended"), "status", "lake.vended");
    assertThat(statusOfAWrite(managed.lent.get(managed.lent.size() - 1), place))
        .as("with the last that were lent")
        .isEqualTo(200);
    assertThat(statusOfAWrite(managed.lent.get(0), place)).as("with the first").isEqualTo(403);
    assertThat(managed.lapsedLogins).hasPositiveValue();
    for (Child process : workers)
      assertThat(process.output())
          .doesNotContain("catalog-client-secret")
          .doesNotContain(managed.lent.stream().map(Credentials::secretAccessKey).toList());
  }
}
