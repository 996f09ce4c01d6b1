package io.winnow.bench;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.winnow.format.avro.AvroFiles;
import io.winnow.integration.stack.LocalStack;
import io.winnow.integration.stack.Registry;
import io.winnow.lake.metadata.TablePath;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.table.Table;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.avro.Schema;
import org.apache.avro.SchemaBuilder;
import org.apache.avro.generic.GenericRecordBuilder;
import org.apache.kafka.clients.producer.ProducerRecord;

/**
 * A backfill of 200 partitions into 5,000 folders in a small worker, and then one of ten times the
 * records.
 */
final class MemoryBench {
  private static final int PARTITIONS = 200;
  private static final int FOLDERS = 5000;
  // Enough to fill the task's budget in the smaller run too.
  private static final int RECORDS = 400_000;
  private static final Schema SCHEMA =
      SchemaBuilder.record("Event")
          .fields()
          .requiredLong("id")
          .requiredInt("tenant")
          .name("headers")
          .type()
          .map()
          .values()
          .stringType()
          .noDefault()
          .endRecord();

  private MemoryBench() {}

  static ObjectNode run(Options options) throws IOException {
    ObjectNode result =
        Meter.object()
            .put("partitions", PARTITIONS)
            .put("folders", FOLDERS)
            .put("heap_limit_bytes", 512 << 20);
    ArrayNode peaks = result.putArray("peak_heap_bytes");
    boolean completed = true;
    for (int records : new int[] {options.scaled(RECORDS), 10 * options.scaled(RECORDS)}) {
      options.progress().println("Landing " + records + " records");
      try (LocalStack stack = new LocalStack()) {
        LocalStack.Worker worker =
            stack.worker(
                "connect",
                "workers",
                Stream.concat(Stream.of("-Xmx512m"), HeapWatch.JVM_OPTIONS.stream()).toList(),
                Map.of());
        produce(stack, records);
        Map<String, String> config = stack.connector("events");
        // By default the consumer holds a few answers of 50 MB each, which would hide the sink's
        // heap.
        config.put("consumer.override.fetch.max.bytes", Integer.toString(4 << 20));
        config.putAll(
            options.config(
                "partitioner.class",
                "field",
                "partition.field.name",
                "tenant",
                "partition.names",
                "of"));
        config.putIfAbsent("rotate.max.age.ms", "30000");
        worker.ready().rest().put("memory", config);
        try (HeapWatch heap = new HeapWatch(worker.process())) {
          stack.drain(
              worker.rest(), "memory", records, 3600, committed -> worker.process().requireAlive());
          peaks.add(heap.peakBytes());
        }
        try (Table table = stack.table("topics/events")) {
          List<ObjectStore.Item> files = table.files();
          completed &=
              files.stream().map(file -> TablePath.folderOf(file.key())).distinct().count()
                      == Math.min(records, FOLDERS)
                  && files.stream()
                          .mapToLong(file -> table.path().read(file).footer().num_rows)
                          .sum()
                      == records;
          result.withArray("records").add(records);
          result.withArray("files").add(files.size());
        }
      }
    }
    double growth = peaks.get(1).asDouble() / peaks.get(0).asDouble();
    // A sink that kept every folder's records would need ten times the heap.
    return result.put("completed", completed).put("growth", Meter.round(growth));
  }

  /** Records are keyed by tenant, so each partition feeds 25 folders in turn. */
  private static void produce(LocalStack stack, int records) {
    int id = stack.registry.register(SCHEMA);
    Random random = new Random(1);
    stack.topics.create("events", PARTITIONS);
    stack.topics.send(
        IntStream.range(0, records)
            .mapToObj(
                i ->
                    new ProducerRecord<>(
                        "events",
                        i % PARTITIONS,
                        null,
                        Registry.wire(
                            id,
                            AvroFiles.encode(
                                SCHEMA,
                                new GenericRecordBuilder(SCHEMA)
                                    .set("id", (long) i)
                                    .set("tenant", i % FOLDERS)
                                    .set(
                                        "headers",
                                        Map.of(
                                            "host",
                                            "shop" + random.nextInt(50) + ".example",
                                            "trace",
                                            Long.toHexString(random.nextLong()),
                                            "user-agent",
                                            "Mozilla/5.0 (X11; Linux x86_64) Browser/"
                                                + random.nextInt(30),
                                            "x-" + random.nextInt(1000),
                                            "on"))
                                    .build())))));
  }
}
