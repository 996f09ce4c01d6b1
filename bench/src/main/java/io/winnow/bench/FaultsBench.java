package io.winnow.bench;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.winnow.format.EnumNames;
import io.winnow.format.avro.AvroFiles;
import io.winnow.integration.stack.Child;
import io.winnow.integration.stack.LocalStack;
import io.winnow.integration.stack.Registry;
import io.winnow.integration.stack.Relay;
import io.winnow.integration.stack.RestCatalogServer;
import io.winnow.integration.stack.S3Server;
import io.winnow.lake.merge.CompactionSettings;
import io.winnow.lake.origin.FileName;
import io.winnow.lake.store.Backoff;
import io.winnow.lake.table.Table;
import io.winnow.lake.table.TableOpener;
import io.winnow.lake.upkeep.compact.MergeSmallFiles;
import io.winnow.lake.upkeep.verify.Verifier;
import java.io.IOException;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.apache.avro.Schema;
import org.apache.avro.SchemaBuilder;
import org.apache.avro.generic.GenericRecordBuilder;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.jspecify.annotations.Nullable;

/**
 * Two workers land and compact a live topic under wall-clock rotation while faults strike. DuckDB
 * counts the result. An Iceberg table is in a REST catalog, which has outages too, and Iceberg's
 * reader queries it all the while.
 */
final class FaultsBench {

  private static final String NAME = "faults";
  private static final String COOPERATIVE =
      "org.apache.kafka.clients.consumer.CooperativeStickyAssignor";
  private static final Schema SCHEMA =
      SchemaBuilder.record("Event")
          .fields()
          .requiredLong("id")
          .name("tags")
          .type()
          .map()
          .values()
          .stringType()
          .noDefault()
          .endRecord();

  private enum Fault {
    KILL,
    STALL,
    REBALANCE,
    OUTAGE,
    CATALOG_OUTAGE
  }

  private final int partitions;
  private final LocalStack stack;
  private final @Nullable Relay catalog;

  /** The settings that reach the store and the catalog past the relays. */
  private final Map<String, String> direct;

  private final Relay store;
  private final Map<String, String> config;
  private final LocalStack.Worker[] workers;
  private final Random random = new Random(1);
  private volatile boolean producing = true;

  private FaultsBench(
      Options options,
      LocalStack stack,
      Relay store,
      @Nullable Relay catalog,
      Map<String, String> direct)
      throws IOException {
    this.stack = stack;
    // In folders, each partition would write a file every 700 milliseconds.
    partitions = catalog == null ? 4 : 200;
    this.catalog = catalog;
    this.direct = direct;
    this.store = store;
    workers = new LocalStack.Worker[] {worker(stack), worker(stack)};
    config = stack.connector(NAME);
    config.putAll(S3Server.settings(store.port()));
    config.putAll(
        options.config(
            "tasks.max",
            "2",
            "partitioner.class",
            "time",
            "path.format",
            "'minute'=HHmm",
            "partition.duration.ms",
            "60000",
            "rotate.schedule.interval.ms",
            "700",
            "compaction.enabled",
            "true",
            "compaction.interval.ms",
            "1500",
            "consumer.override.partition.assignment.strategy",
            COOPERATIVE));
    if (catalog != null) config.putAll(RestCatalogServer.settings(catalog.port()));
    else
      // A time folder is merged when it closes, so folders must close while the faults strike.
      config.putAll(
          Map.of(
              "path.format",
              "'at'=HHmmss",
              "partition.duration.ms",
              "5000",
              "watermark.lateness.ms",
              "1000"));
  }

  private static LocalStack.Worker worker(LocalStack stack) throws IOException {
    return stack.worker(
        "connect",
        "workers",
        Child.small(384),
        Map.of(
            "session.timeout.ms",
            "4000",
            "heartbeat.interval.ms",
            "1000",
            "rebalance.timeout.ms",
            "15000",
            "consumer.session.timeout.ms",
            "4000",
            "consumer.heartbeat.interval.ms",
            "1000"));
  }

  static ObjectNode run(Options options) throws Exception {
    try (LocalStack stack = new LocalStack();
        Relay store = new Relay(stack.s3.port())) {
      Map<String, String> direct = new HashMap<>(S3Server.settings(stack.s3.port()));
      if (!options.isIceberg())
        return new FaultsBench(options, stack, store, null, direct).strike(options);
      try (RestCatalogServer server = new RestCatalogServer(stack.folder(), stack.s3.port());
          Relay catalog = new Relay(server.port())) {
        direct.putAll(RestCatalogServer.settings(server.port()));
        return new FaultsBench(options, stack, store, catalog, direct).strike(options);
      }
    }
  }

  private ObjectNode strike(Options options) throws Exception {
    stack.topics.create(NAME, partitions);
    Stream.of(workers).forEach(LocalStack.Worker::ready);
    CompletableFuture<Long> produced = CompletableFuture.supplyAsync(this::produce);
    workers[0].rest().put(NAME, config);
    ObjectNode result =
        Meter.object().put("faults", options.scaled(20)).put("partitions", partitions);
    int kinds = Fault.values().length - (catalog == null ? 1 : 0);
    stack.drain(workers[0].rest(), NAME, 1, 180, committed -> {});
    try (IcebergQueries queries =
        catalog == null ? null : new IcebergQueries(this::table, options.progress())) {
      for (int i = 0; i < options.scaled(20); i++) {
        // Wait for progress, so that each fault hits a working sink.
        stack.drain(workers[0].rest(), NAME, stack.topics.end(NAME) + 1, 180, committed -> {});
        Backoff.sleep(random.nextInt(1500));
        Fault fault = Fault.values()[i % kinds];
        options.progress().println("Fault " + (i + 1) + ": " + EnumNames.of(fault));
        inject(fault, random.nextInt(workers.length), i / kinds);
        ObjectNode byKind = result.withObjectProperty("by_kind");
        byKind.put(EnumNames.of(fault), byKind.path(EnumNames.of(fault)).asInt() + 1);
      }
      if (queries != null) queries.report(result);
    } finally {
      producing = false;
    }
    long records = produced.join();
    stack.drain(workers[0].rest(), NAME, records, 180, committed -> {});
    Stream.of(workers).forEach(LocalStack.Worker::close);
    return count(options, records, result);
  }

  private void inject(Fault fault, int victim, int round) throws IOException {
    switch (fault) {
      case KILL -> {
        workers[victim].close();
        workers[victim] = worker(stack).ready();
      }
      case STALL -> {
        workers[victim].process().signal("STOP");
        Backoff.sleep(9000);
        workers[victim].process().signal("CONT");
      }
      case REBALANCE -> {
        config.put("tasks.max", round % 2 == 0 ? "3" : "2");
        // With an eager assignor in the list, consumers rebalance eagerly.
        config.put(
            "consumer.override.partition.assignment.strategy",
            COOPERATIVE
                + (round % 2 == 0 ? ",org.apache.kafka.clients.consumer.RangeAssignor" : ""));
        workers[victim].rest().put(NAME, config);
      }
      case OUTAGE, CATALOG_OUTAGE -> {
        Relay relay = fault == Fault.OUTAGE ? store : requireNonNull(catalog);
        relay.outage(true);
        Backoff.sleep(4000);
        relay.outage(false);
      }
    }
  }

  private long produce() {
    int schema = stack.registry.register(SCHEMA);
    AtomicLong next = new AtomicLong();
    stack.topics.send(
        Stream.generate(next::get)
            .takeWhile(id -> producing)
            .map(
                id -> {
                  if (next.incrementAndGet() % 20 == 0) Backoff.sleep(20);
                  // The hot keys drift, so that table metadata changes during the faults too.
                  return new ProducerRecord<>(
                      NAME,
                      (int) (id % partitions),
                      null,
                      Registry.wire(
                          schema,
                          AvroFiles.encode(
                              SCHEMA,
                              new GenericRecordBuilder(SCHEMA)
                                  .set("id", id)
                                  .set(
                                      "tags",
                                      Map.of("id", id.toString(), "era-" + id / 20_000, "x"))
                                  .build())));
                }));
    return next.get();
  }

  private Table table() {
    return TableOpener.open("s3://" + S3Server.BUCKET + "/topics/" + NAME, direct);
  }

  private ObjectNode count(Options options, long records, ObjectNode result) throws SQLException {
    try (Table table = table()) {
      long compacted =
          table.files().stream()
              .filter(file -> FileName.of(file.key()).orElseThrow().isCompacted())
              .count();
      IcebergQueries.Count count =
          catalog == null
              ? countInDuckDb(table, options, records)
              : IcebergQueries.count(this::table);
      List<String> problems = new Verifier(table, 0L).run().problems();
      problems.forEach(options.progress()::println);
      return result
          .put("records", records)
          .put("compacted_files", compacted)
          .put("completed", problems.isEmpty() && result.path("failed_queries").asLong() == 0)
          .put("lost", records - count.events())
          .put("duplicated", count.rows() - count.events())
          .put("ratio", (double) count.events() / records);
    }
  }

  private static IcebergQueries.Count countInDuckDb(Table table, Options options, long records)
      throws SQLException {
    // The workers may have been killed during a compaction, which this run finishes.
    new MergeSmallFiles(
            table,
            CompactionSettings.of(Map.of("compaction.min.files", "1000")),
            false,
            merged -> {})
        .run();
    try (Duck duck = new Duck()) {
      duck.define("t", LocalStack.download(table, options.scratch().resolve(NAME)));
      List<String> counts =
          duck.rows(
                  "select count(*), count(distinct id) filter (id < "
                      + records
                      + " and tags['id'] = id::varchar and cardinality(tags) = 2) from t")
              .get(0);
      return new IcebergQueries.Count(Long.parseLong(counts.get(0)), Long.parseLong(counts.get(1)));
    }
  }
}
