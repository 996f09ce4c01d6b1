package io.winnow.bench;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.winnow.format.avro.AvroFiles;
import io.winnow.integration.stack.Await;
import io.winnow.integration.stack.LocalStack;
import io.winnow.integration.stack.Registry;
import io.winnow.integration.stack.Rest;
import io.winnow.integration.stack.RestCatalogServer;
import io.winnow.integration.stack.S3Server;
import io.winnow.lake.store.Backoff;
import io.winnow.lake.table.IcebergTable;
import io.winnow.lake.table.TableOpener;
import java.io.IOException;
import java.util.HashMap;
import java.util.IntSummaryStatistics;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.avro.Schema;
import org.apache.avro.SchemaBuilder;
import org.apache.avro.generic.GenericRecordBuilder;
import org.apache.commons.lang3.math.NumberUtils;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.kafka.clients.producer.ProducerRecord;

/**
 * Measures how long records take from their producer to a query, through a real worker and a REST
 * catalog. A reader loads the table ten times a second, and each record counts as seen by the first
 * load that has its snapshot.
 */
final class FreshnessBench {
  private static final int TASKS = 4;
  private static final int INTERVAL_MILLIS = 5000;
  private static final int RECORDS_A_SECOND = 500;
  private static final int WARM_UP_INTERVALS = 12;
  private static final Schema SCHEMA =
      SchemaBuilder.record("Event").fields().requiredLong("id").requiredLong("sent").endRecord();

  private final Options options;
  private final LocalStack stack;
  private final RestCatalogServer catalog;
  private final int partitions;

  private FreshnessBench(Options options, LocalStack stack, RestCatalogServer catalog) {
    this.options = options;
    this.stack = stack;
    this.catalog = catalog;
    partitions = Math.max(TASKS, options.scaled(1000));
  }

  static ObjectNode run(Options options) throws IOException {
    try (LocalStack stack = new LocalStack();
        RestCatalogServer catalog = new RestCatalogServer(stack.folder(), stack.s3.port())) {
      ApacheSink.install(stack);
      return new FreshnessBench(options, stack, catalog).run();
    }
  }

  private ObjectNode run() throws IOException {
    Map<String, String> winnow = stack.connector("winnow");
    winnow.putAll(RestCatalogServer.settings(catalog.port()));
    winnow.put("iceberg.namespace", "lake");
    winnow.putAll(options.overrides());
    Map<String, String> apache = stack.connector("apache");
    apache.putAll(ApacheSink.config(stack, "apache", "lake.apache", options));
    apache.putAll(RestCatalogServer.settingsForApachesSink(catalog.port(), stack.s3.port()));

    ObjectNode result =
        Meter.object()
            .put("partitions", partitions)
            .put("tasks", TASKS)
            .put("interval_ms", INTERVAL_MILLIS);
    result.set("winnow", measure("winnow", winnow));
    result.set("apache", measure("apache", apache));
    double own = result.at("/winnow/p99_intervals").asDouble();
    return result
        .put("p99_intervals", own)
        .put("ratio", Meter.round(result.at("/apache/p99_intervals").asDouble() / own));
  }

  private ObjectNode measure(String name, Map<String, String> config) throws IOException {
    options.progress().println("Measuring " + name);
    stack.topics.create(name, partitions);
    config.put("tasks.max", Integer.toString(TASKS));
    config.put("iceberg.control.commit.interval-ms", Integer.toString(INTERVAL_MILLIS));
    AtomicBoolean isSending = new AtomicBoolean(true);
    try (LocalStack.Worker worker =
        stack.worker(ApacheSink.WORKER, name, List.of("-Xmx1500m"), Map.of()).ready()) {
      worker.rest().put(name, config);
      CompletableFuture<Long> sent = CompletableFuture.supplyAsync(() -> send(name, isSending));
      try {
        Rest rest = new Rest("http://127.0.0.1:" + catalog.port());
        Await.until(
            "the table " + name,
            300,
            () -> rest.send("GET", "/v1/namespaces/lake/tables/" + name, null).status() == 200);
        return watch(name, isSending, sent);
      } finally {
        isSending.set(false);
      }
    }
  }

  private long send(String topic, AtomicBoolean isSending) {
    int schema = stack.registry.register(SCHEMA);
    AtomicLong next = new AtomicLong();
    stack.topics.send(
        Stream.generate(next::get)
            .takeWhile(id -> isSending.get())
            .map(
                id -> {
                  if (next.incrementAndGet() % (RECORDS_A_SECOND / 10) == 0) Backoff.sleep(100);
                  return new ProducerRecord<>(
                      topic,
                      (int) (id % partitions),
                      null,
                      Registry.wire(
                          schema,
                          AvroFiles.encode(
                              SCHEMA,
                              new GenericRecordBuilder(SCHEMA)
                                  .set("id", id)
                                  .set("sent", System.currentTimeMillis())
                                  .build())));
                }));
    return next.get();
  }

  private ObjectNode watch(String name, AtomicBoolean isSending, CompletableFuture<Long> sent)
      throws IOException {
    Map<String, String> settings = new HashMap<>(S3Server.settings(stack.s3.port()));
    settings.putAll(RestCatalogServer.settings(catalog.port()));
    Map<Long, Long> seenAt = new LinkedHashMap<>();
    try (IcebergTable table = (IcebergTable) TableOpener.open("lake." + name, settings)) {
      Await.until(
          "the first snapshot", 300, () -> table.load().metadata().currentSnapshot() != null);
      long from = System.currentTimeMillis() + (long) WARM_UP_INTERVALS * INTERVAL_MILLIS;
      long until = from + (long) Math.max(3, options.scaled(36)) * INTERVAL_MILLIS;
      Await.until(
          "every record",
          900,
          () -> {
            Backoff.sleep(100);
            TableMetadata metadata = table.load().metadata();
            long now = System.currentTimeMillis();
            metadata
                .snapshots()
                .forEach(snapshot -> seenAt.putIfAbsent(snapshot.snapshotId(), now));
            if (now > until) isSending.set(false);
            return sent.isDone()
                && NumberUtils.toLong(metadata.currentSnapshot().summary().get("total-records"))
                    >= sent.join();
          });
      return delays(table.load().api(), seenAt, from);
    }
  }

  private static ObjectNode delays(BaseTable table, Map<Long, Long> seenAt, long from)
      throws IOException {
    LongStream.Builder all = LongStream.builder();
    IntSummaryStatistics files = new IntSummaryStatistics();
    for (Map.Entry<Long, Long> seen : seenAt.entrySet()) {
      Snapshot snapshot = table.snapshot(seen.getKey());
      if (seen.getValue() < from
          || snapshot.parentId() == null
          || !snapshot.operation().equals("append")) continue;
      files.accept(NumberUtils.toInt(snapshot.summary().get("added-data-files")));
      try (CloseableIterable<Record> records =
          IcebergGenerics.read(table)
              .appendsBetween(snapshot.parentId(), snapshot.snapshotId())
              .build()) {
        for (Record record : records)
          if ((Long) record.getField("sent") >= from)
            all.add(seen.getValue() - (Long) record.getField("sent"));
      }
    }
    long[] millis = all.build().sorted().toArray();
    return Meter.object()
        .put("records", millis.length)
        .put("files_in_a_snapshot", Meter.round(files.getAverage()))
        .put("p50_intervals", Meter.round((double) millis[millis.length / 2] / INTERVAL_MILLIS))
        .put(
            "p99_intervals",
            Meter.round((double) millis[(int) (millis.length * 0.99)] / INTERVAL_MILLIS))
        .put("max_intervals", Meter.round((double) millis[millis.length - 1] / INTERVAL_MILLIS));
  }
}
