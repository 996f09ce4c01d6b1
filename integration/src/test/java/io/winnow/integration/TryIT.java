package io.winnow.integration;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.winnow.cli.Winnow;
import io.winnow.format.Documents;
import io.winnow.format.Fixtures;
import io.winnow.format.JsonLines;
import io.winnow.format.avro.AvroFiles;
import io.winnow.integration.stack.Child;
import io.winnow.integration.stack.LocalStack;
import io.winnow.integration.stack.Registry;
import io.winnow.integration.stack.Rest;
import io.winnow.integration.stack.RestCatalogServer;
import io.winnow.integration.stack.Runtimes;
import io.winnow.integration.stack.S3Server;
import io.winnow.integration.stack.Topics;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.store.S3Store;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.avro.Schema;
import org.apache.commons.lang3.StringUtils;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Tries the README's connector, and ones with mistakes, as the manual says to. */
class TryIT {
  private static final Schema EVENT =
      Fixtures.schema(
          "{'type':'record','name':'R','fields':[{'name':'id','type':'long'},{'name':'at','type':'string'},{'name':'headers','type':{'type':'map','values':'string'}}]}");

  @TempDir static Path dir;
  private static LocalStack stack;

  private record Run(int status, String output) {}

  @BeforeAll
  static void start() throws IOException {
    stack = new LocalStack();
    stack.topics.create("events", 2);
    int schema = stack.registry.register(EVENT);
    // A record a minute in each partition, for two days.
    long now = System.currentTimeMillis();
    stack.topics.send(
        IntStream.range(0, 5760)
            .mapToObj(
                id ->
                    new ProducerRecord<>(
                        "events",
                        id % 2,
                        now - (2880 - id / 2) * 60_000L + 50_000,
                        null,
                        Registry.wire(
                            schema,
                            AvroFiles.encode(
                                EVENT,
                                Fixtures.datum(
                                    EVENT,
                                    "{'id':%d,'at':'%s','headers':{'host':'h%d'}}"
                                        .formatted(
                                            id,
                                            id == 5757 ? "soon" : "2024-03-01T10:00:00Z",
                                            id % 7)))))));
  }

  @AfterAll
  static void stop() {
    stack.close();
  }

  /**
   * Runs the manual's command on the example connector for folders, pointed at the local servers.
   */
  private static Run tried(String... changes) throws IOException {
    ObjectNode connector =
        (ObjectNode)
            Documents.JSON.readTree(
                Files.readString(Runtimes.HOME.resolve("config/avro-bytes.json")));
    ObjectNode config =
        connector.withObjectProperty("config").put("schema.registry.url", stack.registry.url());
    S3Server.settings(stack.s3.port()).forEach(config::put);
    Path secrets =
        Files.writeString(
            dir.resolve("secrets.properties"),
            "s3=" + config.path("aws.secret.access.key").asText());
    config.put("aws.secret.access.key", "${file:" + secrets + ":s3}");
    for (String change : changes)
      config.put(StringUtils.substringBefore(change, "="), StringUtils.substringAfter(change, "="));
    config.removeIf(value -> value.asText().isEmpty());
    Path file = Files.writeString(dir.resolve("connector.json"), connector.toString());
    String command =
        DocsIT.blocks(Runtimes.HOME.resolve("docs/reference/commands.md"), "text")
            .flatMap(String::lines)
            .filter(line -> line.startsWith("winnow try "))
            .findFirst()
            .orElseThrow();
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    int status =
        Winnow.run(
            out,
            out,
            command
                .substring("winnow ".length())
                .replace("connector.json", file.toString())
                .replace("kafka:9092", stack.topics.bootstrap())
                .split(" "));
    assertThat(out.toString(UTF_8)).doesNotContain("local-secret-key", "hunter22");
    return new Run(status, out.toString(UTF_8));
  }

  private static List<String> objects() {
    try (ObjectStore store = new S3Store(S3Server.settings(stack.s3.port()))) {
      return store.list("").stream().map(ObjectStore.Item::key).toList();
    }
  }

  @Test
  void theReadmesConnectorIsShownAndNothingIsWritten() throws IOException {
    List<String> before = objects();
    Run run = tried();

    assertThat(run.status).as(run.output).isZero();
    assertThat(run.output)
        .contains(
            "Read 5760 records of 2 partitions",
            "new table events",
            "headers[\"host\"]",
            "plain Parquet",
            "At 2,880 records a day",
            "the requests cost about $0.2",
            "0 problems, 0 rejected records")
        .containsPattern("headers\\S* +map<string, string>")
        .containsPattern("4[89] partitions");
    // Each partition commits every ten minutes, and about one commit in six has two hours.
    assertThat(
            Pattern.compile("about (\\d+) files")
                .matcher(run.output)
                .results()
                .map(found -> Integer.parseInt(found.group(1))))
        .singleElement()
        .matches(files -> files >= 288 && files <= 345);
    assertThat(objects()).isEqualTo(before);
    assertThat(Topics.get(stack.topics.admin().listGroups().all())).isEmpty();
  }

  @Test
  void threeMistakesAreAllNamed() throws IOException {
    Run run =
        tried(
            "parquet.codex=zstd",
            "s3.bucket.name=laek",
            "schema.registry.url=http://user:hunter22@127.0.0.1:" + Child.freePort());

    assertThat(run.status).isEqualTo(1);
    assertThat(run.output)
        .contains("did you mean parquet.codec?", "s3://laek/", "waits at offset", "3 problems");
  }

  @Test
  void aSecretThatAnErrorRepeatsIsHidden() throws IOException {
    assertThat(
            tried("columns.hash.secret=hunter22", "transforms=a", "transforms.a.type=hunter22")
                .output)
        .contains("there is no class \"***\"");
  }

  @Test
  void anExistingTableShowsWhatIsNewConvertedAndRejected() throws IOException {
    try (RestCatalogServer server = new RestCatalogServer(stack.folder(), stack.s3.port())) {
      Rest catalog = new Rest("http://127.0.0.1:" + server.port());
      catalog.call("POST", "/v1/namespaces", Map.of("namespace", List.of("lake")));
      catalog.call(
          "POST",
          "/v1/namespaces/lake/tables",
          JsonLines.parse(
              """
     {'name':'clicks','schema':{'type':'struct','fields':[{'id':1,'name':'id','required':false,'type':'int'},{'id':2,'name':'at','required':false,'type':'timestamptz'}]},
      'partition-spec':{'spec-id':0,'fields':[{'source-id':2,'field-id':1000,'name':'at_day','transform':'day'}]}}"""
                  .replace('\'', '"')));
      List<String> before = objects();
      Run run =
          tried(
              "iceberg.catalog.type=rest",
              "iceberg.catalog.uri=" + catalog.url(),
              "iceberg.tables=lake.clicks",
              "partitioner.class=");

      assertThat(run.status).isEqualTo(1);
      assertThat(run.output)
          .contains(
              "existing table lake.clicks",
              "at_day=2024-03-01/  5759 rows",
              "partition 1 offset 2878: field at",
              "0 problems, 1 rejected records")
          .containsPattern("id +int +converted from long")
          .containsPattern("at +timestamptz +converted from string")
          .containsPattern("headers +map<string, string> +new");
      assertThat(objects()).isEqualTo(before);
    }
  }

  @Test
  void convertersAndTransformsRunAsInAWorker() throws IOException {
    stack.topics.create("json", 1);
    stack.topics.send(
        Stream.of("{\"a\":1}", "{broken", "{\"a\":2}")
            .map(json -> new ProducerRecord<>("json", json.getBytes(UTF_8))));
    Run run =
        tried(
            "topics=json",
            "value.converter=JsonConverter",
            "value.converter.schemas.enable=false",
            "transforms=add",
            "transforms.add.type=org.apache.kafka.connect.transforms.InsertField$Value",
            "transforms.add.offset.field=place");
    assertThat(run.output)
        .containsPattern("place +long")
        .contains("topic json partition 0 offset 1: ", "0 problems, 1 rejected records");
  }
}
