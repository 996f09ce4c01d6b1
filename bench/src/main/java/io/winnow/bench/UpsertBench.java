package io.winnow.bench;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.winnow.format.schema.Types;
import io.winnow.integration.demo.Orders;
import io.winnow.integration.stack.Await;
import io.winnow.integration.stack.LocalStack;
import io.winnow.integration.stack.Registry;
import io.winnow.integration.stack.Rest;
import io.winnow.integration.stack.RestCatalogServer;
import io.winnow.integration.stack.S3Server;
import io.winnow.integration.stack.StructConverter;
import io.winnow.lake.change.TableSnapshot;
import io.winnow.lake.merge.CompactionSettings;
import io.winnow.lake.merge.UpsertRewritePolicy;
import io.winnow.lake.store.Backoff;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.table.IcebergTable;
import io.winnow.lake.table.TableOpener;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.ToDoubleFunction;
import java.util.stream.LongStream;
import org.apache.kafka.clients.producer.ProducerRecord;

/**
 * Changes to a table of ten million keys, one interval's worth at a time, through real workers.
 * Winnow's upserts, with their upkeep, are set against its own appends of the same events, and
 * against Apache's sink with a MERGE in Spark after each interval. The workers run at the same
 * time, so a change in the machine's speed affects them all.
 */
final class UpsertBench {
  /** This topic has the snapshot of all keys, and then the changes. */
  private static final String ORDERS = "orders";

  /** This topic has only the changes, for the sinks that append. */
  private static final String CHANGES = "changes";

  private static final String UPSERT = "upsert";
  private static final String BEHIND_CONVERTER = "upsert_behind_converter";
  private static final String APPEND = "append";
  private static final String APACHE = "apache";
  private static final List<String> UPSERTS = List.of(UPSERT, BEHIND_CONVERTER);
  private static final String FORMAT_VERSION = "iceberg.tables.auto-create-props.format-version";
  private static final int PARTITIONS = 4;
  private static final String TASKS = "2";
  private static final int MAX_WARM_UPS = 12;
  private static final long SETTLED_MILLIS = 45_000;

  /**
   * The number of rounds for each pattern. Together the uniform ones change half of the keys, so
   * that every file is rewritten.
   */
  private static final int ROUNDS = 10;

  private static final List<String> PATTERNS = List.of("skewed", "uniform");

  private final Options options;
  private final LocalStack stack;
  private final RestCatalogServer catalog;
  private final int keys;
  private final int changes;
  private final int keySchema;
  private final int schema;
  private final String formatVersion;
  private final List<MeasuredSink> sinks = new ArrayList<>();
  private final Map<String, List<UpsertBaseline.Round>> sent = new LinkedHashMap<>();
  private long nextVersion;

  private UpsertBench(Options options, LocalStack stack, RestCatalogServer catalog) {
    this.options = options;
    this.stack = stack;
    this.catalog = catalog;
    keys = options.scaled(10_000_000);
    changes = Math.max(1, keys / 20);
    nextVersion = keys + 1L;
    keySchema = stack.registry.register(Orders.KEY);
    schema = stack.registry.register(Orders.EVENT);
    formatVersion = options.overrides().getOrDefault(FORMAT_VERSION, "3");
  }

  static ObjectNode run(Options options) throws IOException {
    try (LocalStack stack = new LocalStack();
        RestCatalogServer catalog = new RestCatalogServer(stack.folder(), stack.s3.port())) {
      ApacheSink.install(stack);
      return new UpsertBench(options, stack, catalog).run();
    }
  }

  private ObjectNode run() throws IOException {
    ObjectNode result = Meter.object().put("keys", keys).put("changes_in_a_round", changes);
    long loaded;
    try {
      loaded = load();
      result.set("cold", json(rounds(PATTERNS.get(0), 1), 1));
      RapidCommits.run(options, stack, sinks, PARTITIONS, this::rapidEvent);
      for (int i = 1; i <= options.scaled(MAX_WARM_UPS); i++)
        if (rounds(PATTERNS.get(i % 2), 1).values().stream().allMatch(WorkerCpu::isWarm)) break;
      for (String pattern : PATTERNS) result.set(pattern, json(rounds(pattern, ROUNDS), ROUNDS));
      awaitApachesLastCommit();
    } finally {
      sinks.forEach(MeasuredSink::close);
    }
    try (IcebergTable table = table(UPSERT)) {
      new UpsertBaseline(
              options,
              catalog.sparkSettings(stack.s3.port()),
              "rest.lake." + UPSERT,
              "rest.lake." + APACHE)
          .measure(table, loaded, sent, result);
    }
    for (String pattern : PATTERNS) addRatios(result.withObjectProperty(pattern));
    for (String ratio : List.of("append_share", "ratio_behind_converter", "ratio"))
      result.put(
          ratio,
          PATTERNS.stream()
              .mapToDouble(pattern -> result.path(pattern).path(ratio).asDouble())
              .min()
              .orElseThrow());
    return result;
  }

  private static void addRatios(ObjectNode pattern) {
    ToDoubleFunction<String> cpu =
        name -> pattern.path(name).path("cpu_seconds_a_round").asDouble();
    double baseline = cpu.applyAsDouble(APACHE) + cpu.applyAsDouble("merge");
    pattern
        .put("append_share", Meter.round(cpu.applyAsDouble(APPEND) / cpu.applyAsDouble(UPSERT)))
        .put("ratio_behind_converter", Meter.round(baseline / cpu.applyAsDouble(BEHIND_CONVERTER)))
        .put("ratio", Meter.round(baseline / cpu.applyAsDouble(UPSERT)));
  }

  /** Starts the sinks, and returns the id of the snapshot that has the table as it was loaded. */
  private long load() throws IOException {
    options.progress().println("Loading " + keys + " keys");
    stack.topics.create(ORDERS, PARTITIONS);
    stack.topics.create(CHANGES, PARTITIONS);
    for (String name : List.of(UPSERT, BEHIND_CONVERTER, APPEND, APACHE)) {
      sinks.add(new MeasuredSink(stack, name));
      Types.last(sinks).worker.ready();
      Types.last(sinks).configure(config(name));
    }
    stack.topics.send(LongStream.range(0, keys).mapToObj(id -> event(ORDERS, 'r', id, id + 1)));
    drain();
    awaitUpkeep();
    try (IcebergTable table = table(UPSERT)) {
      return table.load().metadata().currentSnapshot().snapshotId();
    }
  }

  /** Returns each sink's CPU time for some rounds, with the upkeep that they cause. */
  private Map<String, WorkerCpu> rounds(String pattern, int count) {
    Map<String, WorkerCpu> cpu = new LinkedHashMap<>();
    sinks.forEach(sink -> cpu.put(sink.name, sink.cpu()));
    for (int round = 0; round < count; round++) {
      send(pattern);
      drain();
    }
    awaitUpkeep();
    sinks.forEach(sink -> cpu.merge(sink.name, sink.cpu(), (before, now) -> now.since(before)));
    options.progress().println("Changed keys, " + pattern + ": " + json(cpu, count));
    return cpu;
  }

  private static ObjectNode json(Map<String, WorkerCpu> costs, int rounds) {
    ObjectNode json = Meter.object();
    costs.forEach(
        (name, cpu) ->
            json.set(
                name, cpu.json().put("cpu_seconds_a_round", Meter.round(cpu.seconds() / rounds))));
    return json;
  }

  private ProducerRecord<byte[], byte[]> event(
      String topic, char operation, long id, long version) {
    return new ProducerRecord<>(
        topic,
        (int) (id % PARTITIONS),
        Registry.wire(keySchema, Orders.key(id)),
        Registry.wire(schema, Orders.event(operation, id, version)));
  }

  /** The keys are few, so that upkeep often has files to rewrite. */
  private ProducerRecord<byte[], byte[]> rapidEvent(long number) {
    SplittableRandom random = new SplittableRandom(number);
    return event(RapidCommits.TOPIC, operation(random), random.nextInt(1000), number + 1);
  }

  /** One change in twenty is a delete. */
  private static char operation(SplittableRandom random) {
    return random.nextInt(20) == 0 ? 'd' : 'u';
  }

  /** Half of the skewed ones go to the newest hundredth of the keys. */
  private void send(String pattern) {
    UpsertBaseline.Round round = new UpsertBaseline.Round(nextVersion, nextVersion + changes);
    nextVersion = round.end();
    sent.computeIfAbsent(pattern, first -> new ArrayList<>()).add(round);
    double skew = pattern.equals("skewed") ? 6.64 : 1;
    for (String topic : List.of(ORDERS, CHANGES)) {
      SplittableRandom random = new SplittableRandom(round.first());
      stack.topics.send(
          LongStream.range(round.first(), round.end())
              .mapToObj(
                  version ->
                      event(
                          topic,
                          operation(random),
                          keys - 1 - (long) (keys * Math.pow(random.nextDouble(), skew)),
                          version)));
    }
  }

  private static String topicOf(String sink) {
    return UPSERTS.contains(sink) ? ORDERS : CHANGES;
  }

  private Map<String, String> config(String name) {
    Map<String, String> config = stack.connector(topicOf(name));
    config.putAll(Map.of("tasks.max", TASKS, FORMAT_VERSION, formatVersion));
    if (name.equals(APACHE)) {
      config.putAll(ApacheSink.config(stack, name, "lake." + name, options));
      config.putAll(RestCatalogServer.settingsForApachesSink(catalog.port(), stack.s3.port()));
      return config;
    }
    config.putAll(RestCatalogServer.settings(catalog.port()));
    config.putAll(
        Map.of(
            "table.mode",
            name.equals(APPEND) ? "append" : "upsert",
            "topics.dir",
            name,
            "iceberg.tables",
            "lake." + name,
            "rotate.max.age.ms",
            "6000",
            "iceberg.control.commit.interval-ms",
            "2000",
            "iceberg.snapshots.kept",
            "1000"));
    if (name.equals(BEHIND_CONVERTER))
      for (String part : List.of("key", "value"))
        config.putAll(
            Map.of(
                part + ".converter",
                StructConverter.class.getName(),
                part + ".converter.schema.registry.url",
                stack.registry.url()));
    config.putAll(options.overrides());
    return config;
  }

  private void drain() {
    sinks.forEach(sink -> sink.awaitEndOf(topicOf(sink.name)));
  }

  private IcebergTable table(String name) {
    Map<String, String> settings = new HashMap<>(S3Server.settings(stack.s3.port()));
    settings.putAll(RestCatalogServer.settings(catalog.port()));
    return (IcebergTable) TableOpener.open("lake." + name, settings);
  }

  /**
   * Waits until no file is worth rewriting, or until the table has stopped changing. A rewrite can
   * make another one worthwhile, which a sink leaves until its next commit.
   */
  private void awaitUpkeep() {
    UpsertRewritePolicy policy =
        new UpsertRewritePolicy(CompactionSettings.of(options.overrides()));
    for (String name : UPSERTS) {
      try (IcebergTable table = table(name)) {
        Await.until(
            "upkeep",
            1800,
            () -> {
              Backoff.sleep(500);
              TableSnapshot now = table.snapshot();
              long changedAt = table.load().metadata().lastUpdatedMillis();
              return System.currentTimeMillis() - changedAt > SETTLED_MILLIS
                  || policy
                      .choose(now.files(), ObjectStore.Item::size, now.deletes()::deletedFraction)
                      .isEmpty();
            });
      }
    }
  }

  /** Apache's sink commits its offsets before its files. */
  private void awaitApachesLastCommit() {
    Rest rest = new Rest("http://127.0.0.1:" + catalog.port());
    long records = stack.topics.end(CHANGES);
    Await.until(
        "the last commit of Apache's sink",
        300,
        () ->
            rest
                .call("GET", "/v1/namespaces/lake/tables/" + APACHE, null)
                .findValues("total-records")
                .stream()
                .anyMatch(count -> count.asLong() == records));
  }
}
