package io.winnow.integration;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.winnow.connect.IcebergReader;
import io.winnow.connect.WinnowSinkConnector;
import io.winnow.format.Fixtures;
import io.winnow.format.Slow;
import io.winnow.format.avro.AvroFiles;
import io.winnow.format.json.JsonLines;
import io.winnow.integration.stack.Await;
import io.winnow.integration.stack.Child;
import io.winnow.integration.stack.LocalStack;
import io.winnow.integration.stack.Registry;
import io.winnow.integration.stack.RestCatalogServer;
import io.winnow.integration.stack.Runtimes;
import io.winnow.integration.stack.S3Server;
import io.winnow.lake.Lander;
import io.winnow.lake.table.IcebergTable;
import io.winnow.lake.table.Table;
import io.winnow.lake.table.TableOpener;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.avro.Schema;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A real worker lands tables in catalogs that Winnow did not write. */
class IcebergCatalogsIT {
  private static final Schema EVENT =
      Fixtures.schema(
          "{'type':'record','name':'R','fields':[{'name':'id','type':'long'},{'name':'tags','type':{'type':'map','values':'string'}}]}");

  private static LocalStack stack;
  private static RestCatalogServer server;
  private static LocalStack.Worker worker;

  @BeforeAll
  static void start() throws IOException {
    stack = new LocalStack();
    server = new RestCatalogServer(stack.folder(), stack.s3.port());
    if (Boolean.getBoolean("slow"))
      Runtimes.plugin(stack.plugins().resolve("iceberg"), Runtimes.classpath("iceberg"));
    // Apache's sink needs a class that Kafka 4.4 no longer has.
    worker =
        stack
            .worker(
                "connect-3.7",
                "workers",
                Child.small(768),
                Map.of("offset.flush.interval.ms", "1000"))
            .ready();
  }

  @AfterAll
  static void stop() {
    server.close();
    stack.close();
  }

  private static void produce(String topic, int from, int to, IntFunction<byte[]> value) {
    if (from == 0) stack.topics.create(topic, 2);
    stack.topics.send(
        IntStream.range(from, to)
            .mapToObj(
                id ->
                    new ProducerRecord<>(
                        topic, id % 2, ("k" + id % 10).getBytes(UTF_8), value.apply(id))));
  }

  private static void produceAvro(String topic, int from, int to, String key) {
    int schema = stack.registry.register(EVENT);
    produce(
        topic,
        from,
        to,
        id ->
            Registry.wire(
                schema,
                AvroFiles.encode(
                    EVENT,
                    Fixtures.datum(
                        EVENT, "{'id':%1$d,'tags':{'%2$s':'v%1$d'}}".formatted(id, key)))));
  }

  private static void drain(String name, long records) {
    stack.drain(worker.rest(), name, records, 120, committed -> {});
  }

  private static String winnow(Map<String, String> catalog, String... command) {
    Map<String, String> settings = new HashMap<>(S3Server.settings(stack.s3.port()));
    settings.putAll(catalog);
    return IcebergEnginesIT.winnow(
        Stream.concat(
                Stream.of(command),
                settings.entrySet().stream()
                    .flatMap(setting -> Stream.of("-c", setting.toString())))
            .toArray(String[]::new));
  }

  /** The ids that Iceberg's reader gives. */
  private static List<Object> ids(Map<String, String> settings, String identifier) {
    Map<String, String> all = new HashMap<>(S3Server.settings(stack.s3.port()));
    all.putAll(settings);
    try (Table table = TableOpener.open(identifier, all)) {
      return IcebergReader.column(((IcebergTable) table).load().api(), "id");
    }
  }

  private static Map<String, String> shreddingConnector(String topic, Map<String, String> catalog) {
    Map<String, String> config = stack.connector(topic);
    config.putAll(catalog);
    config.put("iceberg.namespace", "lake");
    config.put("iceberg.control.commit.interval-ms", "1000");
    config.put("map.shredding.columns", "tags");
    config.put("map.shredding.sample.records", "20");
    return config;
  }

  @Test
  @Slow
  void aRestCatalogGetsTheTableAndItsViewsBesideSparksChanges(@TempDir Path dir)
      throws IOException {
    Map<String, String> catalog = RestCatalogServer.settings(server.port());
    produceAvro("web.clicks", 0, 100, "first");
    Map<String, String> config = shreddingConnector("web.clicks", catalog);
    config.put("tasks.max", "2");
    config.put("kafka.columns", "key,offset");
    config.put("behavior.on.null.values", "write");
    config.put("map.shredding.layout", "sidecar");
    config.put("map.shredding.learn", "on");
    worker.rest().put("rest", config);
    drain("rest", 100);
    produceAvro("web.clicks", 100, 200, "second");
    drain("rest", 200);
    assertThat(ids(catalog, "lake.web_clicks"))
        .containsExactlyInAnyOrderElementsOf(Lander.upTo(200));
    assertThat(winnow(catalog, "verify", "s3://lake/topics/web.clicks"))
        .contains("ok: 200 records");

    SparkChecks spark = new SparkChecks(dir);
    spark.expect(
        "SELECT count(tags['first']) AS a, count(tags['second']) AS b FROM rest.lake.web_clicks_whole",
        rows -> assertThat(rows).containsExactly("{\"a\":100,\"b\":100}"));
    spark.expect(
        "SELECT count(tags__first) AS a, count(tags__second) AS b FROM rest.lake.web_clicks_keys",
        rows -> assertThat(rows).containsExactly("{\"a\":100,\"b\":100}"));
    spark.expect(
        "SELECT count(tags['second']) AS n, min(id) AS least FROM rest.lake.web_clicks_latest",
        rows -> assertThat(rows).containsExactly("{\"n\":10,\"least\":190}"));
    spark.expect(
        """
        DELETE FROM rest.lake.web_clicks WHERE id = 3;
        ALTER TABLE rest.lake.web_clicks SET TBLPROPERTIES ('write.delete.mode' = 'merge-on-read');
        DELETE FROM rest.lake.web_clicks WHERE id = 150;
        ALTER TABLE rest.lake.web_clicks RENAME COLUMN tags__residual TO labels__residual;
        CALL rest.system.expire_snapshots(table => 'lake.web_clicks', older_than => TIMESTAMP '2100-01-01 00:00:00');
        SELECT count(*) AS n FROM rest.lake.web_clicks""",
        rows -> assertThat(rows).containsExactly("{\"n\":198}"));
    spark.run("spark-3.5-iceberg", server.sparkSettings(stack.s3.port()));

    produceAvro("web.clicks", 200, 210, "first");
    drain("rest", 210);
    worker.rest().delete("rest");
    winnow(catalog, "compact", "lake.web_clicks");
    assertThat(ids(catalog, "lake.web_clicks"))
        .containsExactlyInAnyOrderElementsOf(
            Lander.upTo(210).stream().filter(id -> id != 3 && id != 150).toList());
    assertThat(winnow(catalog, "cat", "lake.web_clicks", "--columns", "id, labels").lines())
        .hasSize(208)
        .contains(
            "{\"id\":1,\"labels\":{\"first\":\"v1\"}}",
            "{\"id\":209,\"labels\":{\"first\":\"v209\"}}");
  }

  @Test
  void glueAsMotoServesIt() throws Exception {
    assumeTrue(
        new ProcessBuilder("sh", "-c", "command -v moto_server").start().waitFor() == 0,
        "there is no moto_server on the PATH");
    int port = Child.freePort();
    try (Child moto =
        new Child(
            "moto",
            stack.folder().resolve("moto.log"),
            List.of("moto_server", "-H", "127.0.0.1", "-p", Integer.toString(port)),
            Map.of())) {
      moto.awaitPort(port);
      Map<String, String> catalog =
          Map.of(
              "iceberg.catalog.type",
              "glue",
              "iceberg.catalog.glue.endpoint",
              "http://127.0.0.1:" + port);
      produceAvro("glue-events", 0, 50, "k");
      Map<String, String> config = stack.connector("glue-events");
      config.putAll(catalog);
      config.put("iceberg.control.commit.interval-ms", "1000");
      worker.rest().put("glue", config);
      drain("glue", 50);
      produceAvro("glue-events", 50, 60, "k");
      drain("glue", 60);
      worker.rest().delete("glue");
      assertThat(winnow(catalog, "compact", "default.glue_events")).contains("became 1");
      assertThat(ids(catalog, "default.glue_events"))
          .containsExactlyInAnyOrderElementsOf(Lander.upTo(60));
    }
  }

  @Test
  @Slow
  void aConfigOfApachesSinkCarriesOnAfterAChangeOfClass() {
    IntFunction<byte[]> json =
        id ->
            "{\"id\":%1$d,\"user\":{\"name\":\"n%1$d\"},\"scores\":[1.5],\"kind\":\"k%2$d\"}"
                .formatted(id, id % 3)
                .getBytes(UTF_8);
    produce("orders", 0, 40, json);
    stack.topics.create("control-iceberg", 1);
    Map<String, String> config =
        new HashMap<>(
            Map.of(
                "connector.class",
                "org.apache.iceberg.connect.IcebergSinkConnector",
                "topics",
                "orders",
                "value.converter",
                "org.apache.kafka.connect.json.JsonConverter",
                "value.converter.schemas.enable",
                "false",
                "iceberg.tables",
                "shop.orders",
                "iceberg.tables.auto-create-enabled",
                "true",
                "iceberg.tables.default-partition-by",
                "kind",
                "iceberg.control.commit.interval-ms",
                "2000",
                "iceberg.kafka.bootstrap.servers",
                stack.topics.bootstrap(),
                "iceberg.catalog.warehouse",
                "s3://lake/warehouse"));
    Map<String, String> catalog = RestCatalogServer.settings(server.port());
    config.putAll(catalog);
    RestCatalogServer.fileSettings(stack.s3.port())
        .forEach((name, value) -> config.put("iceberg.catalog." + name, value));
    worker.rest().put("orders", config);
    drain("orders", 40);
    Await.until("Apache's sink to commit", 120, () -> ids(catalog, "shop.orders").size() == 40);
    worker.rest().delete("orders");

    produce("orders", 40, 70, json);
    config.put("connector.class", WinnowSinkConnector.class.getName());
    worker.rest().put("orders", config);
    drain("orders", 70);
    worker.rest().delete("orders");
    assertThat(ids(catalog, "shop.orders")).containsExactlyInAnyOrderElementsOf(Lander.upTo(70));
    assertThat(
            winnow(
                    catalog,
                    "cat",
                    "shop.orders",
                    "--where",
                    "kind = 'k1' and user.name = 'n61'",
                    "--columns",
                    "id, scores")
                .lines()
                .map(JsonLines::parse))
        .containsExactly(JsonLines.parse("{\"id\":61,\"scores\":[1.5]}"));
  }
}
