package io.winnow.connect;

import static org.assertj.core.api.Assertions.assertThat;

import io.winnow.connect.config.SinkSettings;
import io.winnow.connect.sink.Sink;
import io.winnow.format.Fixtures;
import io.winnow.lake.store.Backoff;
import io.winnow.lake.store.ObjectStore;
import java.lang.management.ManagementFactory;
import java.lang.reflect.Proxy;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import javax.management.ObjectName;
import org.apache.commons.lang3.function.Failable;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.connect.sink.ErrantRecordReporter;
import org.apache.kafka.connect.sink.SinkRecord;
import org.apache.kafka.connect.sink.SinkTaskContext;

/** Calls a Sink as Connect does, with topics and a bucket in memory and a clock that tests set. */
final class FakeWorker implements AutoCloseable {
  final AtomicLong clock = new AtomicLong(Instant.parse("2024-12-30T10:00:00Z").toEpochMilli());
  final List<String> deadLetters = new ArrayList<>();
  final Map<TopicPartition, Long> group = new HashMap<>();
  private final Map<TopicPartition, NavigableMap<Long, SinkRecord>> topics = new LinkedHashMap<>();
  private final Map<TopicPartition, Long> positions = new HashMap<>();
  int recordsPerPoll = 100;
  final Set<TopicPartition> paused = new HashSet<>();
  private final ObjectStore store;
  private Sink sink;

  FakeWorker(ObjectStore store) {
    this.store = store;
  }

  void produce(SinkRecord record) {
    topics
        .computeIfAbsent(
            new TopicPartition(record.originalTopic(), record.originalKafkaPartition()),
            p -> new TreeMap<>())
        .put(record.originalKafkaOffset(), record);
  }

  FakeWorker start(String... settings) {
    close();
    Map<String, String> config =
        Fixtures.config(
            "name=sink", "s3.retry.backoff.ms=1", "errors.deadletterqueue.topic.name=rejected");
    config.putAll(Fixtures.config(settings));
    SinkTaskContext context =
        (SinkTaskContext)
            Proxy.newProxyInstance(
                getClass().getClassLoader(),
                new Class<?>[] {SinkTaskContext.class},
                (proxy, method, arguments) -> {
                  switch (method.getName()) {
                    case "pause" -> paused.add(((TopicPartition[]) arguments[0])[0]);
                    case "resume" -> paused.remove(((TopicPartition[]) arguments[0])[0]);
                    case "offset" ->
                        positions.put((TopicPartition) arguments[0], (Long) arguments[1]);
                    case "errantRecordReporter" -> {
                      return (ErrantRecordReporter)
                          (record, error) -> {
                            deadLetters.add(error.getMessage());
                            return CompletableFuture.completedFuture(null);
                          };
                    }
                    default -> {}
                  }
                  return null;
                });
    sink = new Sink(new SinkSettings(config), store, context, clock::get);
    topics
        .keySet()
        .forEach(partition -> positions.put(partition, group.getOrDefault(partition, 0L)));
    sink.open(topics.keySet());
    return this;
  }

  void poll() {
    List<SinkRecord> records = new ArrayList<>();
    topics.forEach(
        (partition, log) -> {
          if (paused.contains(partition)) return;
          log.tailMap(positions.get(partition)).values().stream()
              .limit(recordsPerPoll)
              .forEach(
                  record -> {
                    records.add(record);
                    positions.put(partition, record.originalKafkaOffset() + 1);
                  });
        });
    sink.put(records);
  }

  void pollUntil(BooleanSupplier done) {
    for (int i = 0; i < 30_000 && !done.getAsBoolean(); i++) {
      poll();
      Backoff.sleep(1);
    }
    assertThat(done.getAsBoolean()).as("the sink got there").isTrue();
  }

  private boolean atEnd(Map<TopicPartition, Long> offsets) {
    return topics.entrySet().stream()
        .allMatch(topic -> offsets.getOrDefault(topic.getKey(), 0L) > topic.getValue().lastKey());
  }

  /** Delivers every record, with the clock standing still. */
  void read() {
    pollUntil(() -> paused.isEmpty() && atEnd(positions));
  }

  void commitOffsets() {
    sink.committed(
            positions.entrySet().stream()
                .collect(
                    Collectors.toMap(Map.Entry::getKey, e -> new OffsetAndMetadata(e.getValue()))))
        .forEach((partition, offset) -> group.put(partition, offset.offset()));
  }

  /** Delivers every record, then lets time pass until all are committed. */
  void drain() {
    read();
    pollUntil(
        () -> {
          clock.addAndGet(600_000);
          commitOffsets();
          return atEnd(group);
        });
  }

  Object metric(String name) {
    return Failable.get(
        () ->
            ManagementFactory.getPlatformMBeanServer()
                .getAttribute(
                    new ObjectName("io.winnow:type=sink-task,connector=sink,task=0"), name));
  }

  @Override
  public void close() {
    if (sink != null) sink.stop();
    sink = null;
  }
}
