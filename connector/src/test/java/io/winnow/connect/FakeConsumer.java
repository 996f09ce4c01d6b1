package io.winnow.connect;

import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.function.BooleanSupplier;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;
import org.apache.kafka.common.PartitionInfo;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.connect.sink.SinkRecord;

/** Answers the task's questions about a {@link FakeWorker}'s topics. */
final class FakeConsumer extends AbstractFetch {

  private final Map<TopicPartition, NavigableMap<Long, SinkRecord>> topics;
  private final BooleanSupplier answers;

  FakeConsumer(
      Map<TopicPartition, NavigableMap<Long, SinkRecord>> topics, BooleanSupplier answers) {

    this.topics = topics;
    this.answers = answers;
  }

  private Map<TopicPartition, Long> offsets(ToLongFunction<NavigableMap<Long, SinkRecord>> end) {
    if (!answers.getAsBoolean()) throw new IllegalStateException("no broker");
    return topics.entrySet().stream()
        .collect(
            Collectors.toMap(
                Map.Entry::getKey,
                log -> log.getValue().isEmpty() ? 0 : end.applyAsLong(log.getValue())));
  }

  @Override
  public List<PartitionInfo> partitionsFor(String topic, Duration timeout) {
    return topics.keySet().stream()
        .filter(one -> one.topic().equals(topic))
        .map(one -> new PartitionInfo(topic, one.partition(), null, null, null))
        .toList();
  }

  @Override
  public Map<TopicPartition, Long> beginningOffsets(
      Collection<TopicPartition> partitions, Duration timeout) {
    return offsets(NavigableMap::firstKey);
  }

  @Override
  public Map<TopicPartition, Long> endOffsets(
      Collection<TopicPartition> partitions, Duration timeout) {
    return offsets(log -> log.lastKey() + 1);
  }

  @Override
  public synchronized long position(TopicPartition partition, Duration timeout) {
    throw new IllegalStateException("only the worker knows");
  }
}
