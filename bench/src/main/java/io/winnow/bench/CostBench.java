package io.winnow.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.winnow.format.schema.Types;
import io.winnow.integration.stack.Await;
import io.winnow.integration.stack.Child;
import io.winnow.integration.stack.LocalStack;
import io.winnow.integration.stack.Registry;
import io.winnow.integration.stack.Relay;
import io.winnow.integration.stack.RestCatalogServer;
import io.winnow.integration.stack.S3Server;
import io.winnow.lake.store.Backoff;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.store.RequestPrices;
import io.winnow.lake.store.S3Store;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.commons.lang3.math.NumberUtils;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.TableMetadataParser;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;

/**
 * Measures the monthly cost of a quiet topic's requests, as a relay in front of the S3 server
 * counts them. Both sinks use a REST catalog, whose own requests count too. Winnow runs on a
 * simulated clock, because its upkeep depends on time. Apache's sink makes requests only when it
 * commits, so it runs in a real worker with a short interval, and its requests are scaled to a
 * month.
 */
final class CostBench {
  private static final Duration MONTH = Duration.ofDays(30);
  private static final Duration APACHES_INTERVAL = Duration.ofMinutes(5);
  private static final int WARM_UP_SECONDS = 1800;
  private static final int APACHES_COMMITS = 3;

  /**
   * Only a run of half a day has enough snapshots to expire some. That costs the same for any
   * number of partitions and tasks.
   */
  private record Case(int partitions, int tasks, int hours) {
    String name() {
      return partitions + "_partitions" + (tasks == 1 ? "" : "_" + tasks + "_tasks");
    }
  }

  private final Options options;
  private final LocalStack stack;
  private final Relay store;
  private final RestCatalogServer catalog;
  private final DataSet data = FlatRecords.generate(1000);

  private CostBench(Options options, LocalStack stack, Relay store, RestCatalogServer catalog) {
    this.options = options;
    this.stack = stack;
    this.store = store;
    this.catalog = catalog;
  }

  static ObjectNode run(Options options) throws IOException {
    try (LocalStack stack = new LocalStack();
        Relay store = new Relay(stack.s3.port());
        RestCatalogServer catalog = new RestCatalogServer(stack.folder(), store.port())) {
      return new CostBench(options, stack, store, catalog).run();
    }
  }

  private ObjectNode run() throws IOException {
    int many = options.scaled(1000);
    List<Case> cases =
        List.of(
            new Case(options.scaled(50), 1, options.scaled(24)),
            new Case(many, 1, options.scaled(3)),
            new Case(many, Math.min(many, 8), options.scaled(2)),
            new Case(many, Math.max(9, options.scaled(64)), 1));
    ObjectNode result = Meter.object();
    for (Case one : cases) result.withObjectProperty(one.name()).set("winnow", winnow(one, true));
    result
        .withObjectProperty(cases.get(0).name())
        .set("winnow_without_catalog", winnow(cases.get(0), false));
    result
        .putObject("idle")
        .<ObjectNode>set("winnow", idle(true))
        .set("winnow_without_catalog", idle(false));

    ApacheSink.install(stack);
    try (LocalStack.Worker worker =
        stack.worker(ApacheSink.WORKER, "apache", Child.small(3072), Map.of()).ready()) {
      for (Case one : cases) {
        ObjectNode own = result.withObjectProperty(one.name());
        own.set("apache", apache(one, worker));
        own.put(
            "times_apache",
            Meter.round(
                own.at("/winnow/usd_per_month").asDouble()
                    / own.at("/apache/usd_per_month").asDouble()));
      }
    }
    JsonNode few = result.path(cases.get(0).name());
    return result
        .put("usd_per_month", few.at("/winnow/usd_per_month").asDouble())
        .put("idle_usd_per_month", result.at("/idle/winnow/usd_per_month").asDouble())
        .put("ratio", Meter.round(1 / few.path("times_apache").asDouble()));
  }

  private ObjectNode priced(Map<String, Long> before, Map<String, Long> after, Duration span) {
    ObjectNode result = Meter.object();
    double times = (double) MONTH.toSeconds() / span.toSeconds();
    double dollars = 0;
    for (String kind : new TreeSet<>(after.keySet())) {
      double count = times * (after.getOrDefault(kind, 0L) - before.getOrDefault(kind, 0L));
      result.withObjectProperty("requests_per_month").put(kind, Math.round(count));
      dollars +=
          count
              * switch (kind) {
                case "GET", "HEAD" -> RequestPrices.READ;
                case "DELETE" -> 0;
                default -> RequestPrices.WRITE;
              };
    }
    result.put("usd_per_month", Meter.round(dollars));
    options.progress().println("  " + result);
    return result;
  }

  private QuietTopic start(String name, Case one, boolean hasCatalog, Map<String, String> more) {
    options.progress().println("Winnow: " + name + (hasCatalog ? "" : ", without a catalog"));
    Map<String, String> config = new HashMap<>(S3Server.settings(store.port()));
    config.put("topics.dir", name + (hasCatalog ? "" : "_alone"));
    // Iceberg dates snapshots by the real clock. The 100 that are kept anyway span more than an
    // hour of the simulated one.
    config.put("iceberg.snapshots.min.age.ms", "0");
    if (hasCatalog) {
      config.putAll(RestCatalogServer.settings(catalog.port()));
      config.put("iceberg.namespace", "with_" + name);
    }
    config.putAll(more);
    config.putAll(options.overrides());
    return new QuietTopic(new S3Store(config), data, one.partitions, one.tasks, config);
  }

  private ObjectNode measure(QuietTopic topic, int hours, boolean hasRecords) {
    Map<String, Long> before = store.requestsByKind();
    topic.run(3600L * hours, hasRecords);
    ObjectNode result = priced(before, store.requestsByKind(), Duration.ofHours(hours));
    topic.drain();
    return result;
  }

  private ObjectNode winnow(Case one, boolean hasCatalog) {
    try (QuietTopic topic = start(one.name(), one, hasCatalog, Map.of())) {
      topic.run(WARM_UP_SECONDS, true);
      return measure(topic, one.hours, true);
    }
  }

  /** The table has had records, and then none for an hour. */
  private ObjectNode idle(boolean hasCatalog) {
    Case one = new Case(options.scaled(200), 4, options.scaled(24));
    try (QuietTopic topic =
        start("idle", one, hasCatalog, Map.of("iceberg.control.commit.interval-ms", "10000"))) {
      topic.run(60, true);
      topic.run(3600, false);
      return measure(topic, one.hours, false);
    }
  }

  private ObjectNode apache(Case one, LocalStack.Worker worker) {
    options.progress().println("Apache's sink: " + one.name());
    String name = "apache_" + one.name();
    stack.topics.create(name, one.partitions);
    Map<String, String> config = stack.connector(name);
    config.putAll(ApacheSink.config(stack, name, "lake." + name, options));
    config.putAll(RestCatalogServer.settingsForApachesSink(catalog.port(), store.port()));
    config.putAll(
        Map.of(
            "tasks.max",
            Integer.toString(one.tasks),
            "iceberg.control.commit.interval-ms",
            one.tasks > 8 ? "15000" : "5000"));
    worker.rest().put(name, config);
    int schema = stack.registry.register(data.schema());
    // Only commits that have a file of every task count.
    List<Map<String, Long>> atCommits = new ArrayList<>();
    AtomicInteger seen = new AtomicInteger();
    try (KafkaProducer<byte[], byte[]> producer = stack.topics.producer(Map.of())) {
      Await.until(
          "the commits of Apache's sink",
          600,
          () -> {
            for (int partition = 0; partition < one.partitions; partition++) {
              Future<?> unused =
                  producer.send(
                      new ProducerRecord<>(
                          name,
                          partition,
                          null,
                          Registry.wire(
                              schema, data.records().get(partition % data.records().size()))));
            }
            Backoff.sleep(500);
            List<String> versions = versionsOf(name);
            if (versions.size() > seen.get()) {
              if (versions.size() > seen.get() + 1
                  || filesAddedBy(Types.last(versions)) != one.tasks) atCommits.clear();
              seen.set(versions.size());
              atCommits.add(store.requestsByKind());
            }
            return atCommits.size() > 1 + APACHES_COMMITS;
          });
    }
    worker.rest().delete(name);
    return priced(
        atCommits.get(1), Types.last(atCommits), APACHES_INTERVAL.multipliedBy(APACHES_COMMITS));
  }

  /** These two ask the store itself, so that they are not counted. */
  private List<String> versionsOf(String table) {
    try (ObjectStore direct = new S3Store(S3Server.settings(stack.s3.port()))) {
      return direct.list("warehouse/lake/" + table + "/metadata/").stream()
          .map(ObjectStore.Item::key)
          .filter(key -> key.endsWith(".metadata.json"))
          .toList();
    }
  }

  private int filesAddedBy(String version) {
    try (ObjectStore direct = new S3Store(S3Server.settings(stack.s3.port()))) {
      Snapshot current =
          TableMetadataParser.fromJson(new String(requireNonNull(direct.get(version)), UTF_8))
              .currentSnapshot();
      return current == null ? 0 : NumberUtils.toInt(current.summary().get("added-data-files"));
    }
  }
}
