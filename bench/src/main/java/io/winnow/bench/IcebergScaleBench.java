package io.winnow.bench;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.winnow.connect.config.SinkSettings;
import io.winnow.format.Documents;
import io.winnow.lake.MemoryStore;
import io.winnow.lake.iceberg.catalog.IcebergCatalog;
import io.winnow.lake.iceberg.catalog.IcebergSettings;
import io.winnow.lake.iceberg.catalog.LoadedTable;
import io.winnow.lake.iceberg.catalog.TableName;
import io.winnow.lake.iceberg.snapshot.LiveFiles;
import io.winnow.lake.store.ObjectStore;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.common.TopicPartition;

/**
 * What a commit to an Iceberg table costs as the table ages, and how many snapshots many tasks
 * make. The store is in memory, and a minute of the tasks' clock passes with each commit.
 */
final class IcebergScaleBench {
  private static final long MINUTE = 60_000;
  private static final String FOLDER = "topics/events/";
  private static final int RECORDS_PER_FILE = 10;

  private final Options options;
  private final AtomicLong requests = new AtomicLong();
  private final AtomicLong bytes = new AtomicLong();

  IcebergScaleBench(Options options) {
    this.options = options;
  }

  ObjectNode run() {
    int commits = Math.max(500, options.scaled(5000));
    // Warm up first. Otherwise the early commits would be the expensive ones, because of the JIT
    // compiler.
    age(commits / 5, 1);
    ArrayNode points = age(commits, 10);
    ObjectNode result = Meter.object().set("after", points);
    result.set("many_tasks", manyTasks(8, Math.max(8, options.scaled(200)), 10));
    result.set("short_intervals", ShortIntervalDay.run(options));
    return result.put(
        "growth",
        Meter.round(
            Stream.of("ms", "requests", "bytes")
                .mapToDouble(
                    cost ->
                        points.get(9).path(cost).asDouble() / points.get(0).path(cost).asDouble())
                .max()
                .orElseThrow()));
  }

  private Map<String, String> config(int task) {
    return options.config(
        "flush.size",
        Integer.toString(RECORDS_PER_FILE),
        SinkSettings.TASK_NUMBER,
        Integer.toString(task),
        // Iceberg dates snapshots by the real clock. The 100 that are kept anyway span more than an
        // hour of the simulated one.
        "iceberg.snapshots.min.age.ms",
        "0",
        "rotate.max.age.ms",
        Long.toString(10 * MINUTE));
  }

  /**
   * The mean cost of a commit with its publishing and upkeep, over the last three fifths of each
   * stretch.
   */
  private ArrayNode age(int commits, int stretches) {
    MemoryStore store = new MemoryStore(false);
    ObjectStore counted =
        MemoryStore.intercept(
            store,
            (method, arguments, real) -> {
              requests.incrementAndGet();
              Object answer = real.get();
              bytes.addAndGet(
                  answer instanceof byte[] read
                      ? read.length
                      : arguments.length > 1 && arguments[1] instanceof byte[] written
                          ? written.length
                          : 0);
              return answer;
            });
    ArrayNode points = Documents.JSON.createArrayNode();
    int stretch = commits / stretches;
    int measured = stretch * 3 / 5;
    long start = 0;
    try (InProcessTask task =
        new InProcessTask(counted, config(0), List.of(new TopicPartition("events", 0)))) {
      for (int commit = 1; commit <= commits; commit++) {
        task.readTo((long) commit * RECORDS_PER_FILE);
        task.pass(MINUTE);
        task.runRounds();
        if (commit % stretch == stretch - measured) {
          start = System.nanoTime();
          requests.set(0);
          bytes.set(0);
        }
        if (commit % stretch != 0) continue;
        double millis = (System.nanoTime() - start) / 1e6 / measured;
        LoadedTable table = table(store);
        if (!table
            .metadata()
            .currentSnapshot()
            .summary()
            .getOrDefault("total-records", "")
            .equals(Integer.toString(commit * RECORDS_PER_FILE)))
          throw new IllegalStateException("commit " + commit + " was not published");
        points
            .addObject()
            .put("commits", commit)
            .put("ms", Meter.round(millis))
            .put("requests", Meter.round((double) requests.get() / measured))
            .put("bytes", bytes.get() / measured)
            .put("live_files", LiveFiles.of(table).size())
            .put("snapshots", table.metadata().snapshots().size())
            .put(
                "metadata_bytes",
                store.list(FOLDER + "metadata/").stream().mapToLong(ObjectStore.Item::size).sum());
        options.progress().println(commit + " commits");
      }
    }
    return points;
  }

  static LoadedTable table(ObjectStore store) {
    return new IcebergCatalog(new IcebergSettings(Map.of()), store)
        .load(new TableName("", FOLDER))
        .orElseThrow();
  }

  /**
   * Every partition commits twice in each interval, and each task looks for work after each commit.
   */
  private ObjectNode manyTasks(int count, int partitions, int intervals) {
    MemoryStore store = new MemoryStore(false);
    List<InProcessTask> tasks =
        IntStream.range(0, count)
            .mapToObj(
                number ->
                    new InProcessTask(
                        store,
                        config(number),
                        IntStream.range(0, partitions)
                            .filter(partition -> partition % count == number)
                            .mapToObj(partition -> new TopicPartition("events", partition))
                            .toList()))
            .toList();
    try {
      for (int half = 1; half <= 2 * intervals; half++) {
        for (InProcessTask task : tasks) {
          task.readTo((long) half * RECORDS_PER_FILE);
          task.runRounds();
        }
        tasks.forEach(task -> task.pass(MINUTE / 2));
      }
    } finally {
      tasks.forEach(InProcessTask::close);
    }
    return Meter.object()
        .put("tasks", count)
        .put("partitions", partitions)
        .put("intervals", intervals)
        .put("snapshots", table(store).metadata().snapshots().size());
  }
}
