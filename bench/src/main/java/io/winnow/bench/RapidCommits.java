package io.winnow.bench;

import io.winnow.integration.stack.LocalStack;
import io.winnow.lake.store.Backoff;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.LongFunction;
import java.util.stream.LongStream;
import org.apache.kafka.clients.producer.ProducerRecord;

/**
 * Warms up the code that runs once for each fetch, request or commit. The JVM compiles a method
 * after thousands of calls, which a sink makes in its first day but a benchmark's few large commits
 * never do. So each worker runs a copy of its connector that commits very often, with a topic and a
 * table of its own. The measured tables do not change.
 */
final class RapidCommits {
  static final String TOPIC = "rapid";

  private static final String SUFFIX = "_rapid";
  private static final int COMMITS = 800;

  /** The workers share the machine, and a faster pace would leave their compilers behind. */
  private static final int COMMIT_MILLIS_PER_WORKER = 250;

  private static final int BURST_MILLIS = 100;
  private static final int RECORDS_IN_A_BURST = 24;

  private RapidCommits() {}

  /**
   * Runs the copies for over three minutes for each worker, and then deletes them.
   *
   * @param records makes the record with a number, for {@link #TOPIC}
   */
  static void run(
      Options options,
      LocalStack stack,
      List<MeasuredSink> sinks,
      int partitions,
      LongFunction<ProducerRecord<byte[], byte[]>> records) {
    options.progress().println("Warming up with rapid commits");
    stack.topics.create(TOPIC, partitions);
    int commitMillis = COMMIT_MILLIS_PER_WORKER * sinks.size();
    for (MeasuredSink sink : sinks)
      sink.worker.rest().put(sink.name + SUFFIX, copyOf(sink.config(), commitMillis, stack));
    long bursts = (long) options.scaled(COMMITS) * commitMillis / BURST_MILLIS;
    stack.topics.send(
        LongStream.range(0, bursts * RECORDS_IN_A_BURST)
            .mapToObj(
                number -> {
                  if (number % RECORDS_IN_A_BURST == 0) Backoff.sleep(BURST_MILLIS);
                  return records.apply(number);
                }));
    for (MeasuredSink sink : sinks) sink.awaitEndOf(TOPIC, sink.name + SUFFIX);
    for (MeasuredSink sink : sinks) sink.worker.rest().delete(sink.name + SUFFIX);
  }

  private static Map<String, String> copyOf(
      Map<String, String> config, int commitMillis, LocalStack stack) {
    Map<String, String> copy = new HashMap<>(config);
    copy.put("topics", TOPIC);
    for (String place : List.of("topics.dir", "iceberg.tables", ApacheSink.CONTROL_TOPIC))
      copy.computeIfPresent(place, (setting, name) -> name + SUFFIX);
    for (String interval : List.of("rotate.max.age.ms", "iceberg.control.commit.interval-ms"))
      copy.computeIfPresent(interval, (setting, millis) -> Integer.toString(commitMillis));
    // A long history would make each commit slower.
    copy.putAll(Map.of("iceberg.snapshots.kept", "100", "iceberg.snapshots.min.age.ms", "60000"));
    if (copy.containsKey(ApacheSink.CONTROL_TOPIC))
      stack.topics.create(copy.get(ApacheSink.CONTROL_TOPIC), 1);
    return copy;
  }
}
