package io.winnow.integration.stack;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.lang3.function.Failable;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.jspecify.annotations.Nullable;

/** Makes, fills and watches topics. */
public final class Topics implements AutoCloseable {
  private final String bootstrap;
  private final Admin admin;

  public Topics(String bootstrap) {
    this.bootstrap = bootstrap;
    admin = Admin.create(Map.of("bootstrap.servers", bootstrap));
  }

  public String bootstrap() {
    return bootstrap;
  }

  public Admin admin() {
    return admin;
  }

  public static <T> T get(Future<T> answer) {
    return Failable.get(() -> answer.get(90, TimeUnit.SECONDS));
  }

  public void create(String topic, int partitions) {
    get(
        admin
            .createTopics(
                List.of(
                    new NewTopic(topic, partitions, (short) 1)
                        .configs(Map.of("retention.ms", "-1", "max.message.bytes", "16777216"))))
            .all());
  }

  public KafkaProducer<byte[], byte[]> producer(Map<String, Object> more) {
    Map<String, Object> config =
        new HashMap<>(
            Map.of(
                "bootstrap.servers",
                bootstrap,
                "batch.size",
                256 << 10,
                "linger.ms",
                20,
                "buffer.memory",
                128 << 20,
                "max.request.size",
                16 << 20,
                "max.in.flight.requests.per.connection",
                1));
    config.putAll(more);
    return new KafkaProducer<>(config, new ByteArraySerializer(), new ByteArraySerializer());
  }

  public void send(Stream<ProducerRecord<byte[], byte[]>> records) {
    AtomicReference<@Nullable Exception> failure = new AtomicReference<>();
    try (KafkaProducer<byte[], byte[]> producer = producer(Map.of())) {
      records.forEach(
          record -> {
            Future<?> unused = producer.send(record, (sent, e) -> failure.compareAndSet(null, e));
          });
    }
    if (failure.get() != null)
      throw new IllegalStateException("cannot produce: " + failure.get(), failure.get());
  }

  /** The sum of a connector's committed offsets. */
  public long committed(String connector) {
    return get(
            admin.listConsumerGroupOffsets("connect-" + connector).partitionsToOffsetAndMetadata())
        .values()
        .stream()
        .filter(Objects::nonNull)
        .mapToLong(OffsetAndMetadata::offset)
        .sum();
  }

  /** The sum of a topic's end offsets. */
  public long end(String topic) {
    int partitions =
        requireNonNull(get(admin.describeTopics(List.of(topic)).allTopicNames()).get(topic))
            .partitions()
            .size();
    return get(
            admin
                .listOffsets(
                    IntStream.range(0, partitions)
                        .boxed()
                        .collect(
                            Collectors.toMap(
                                p -> new TopicPartition(topic, p), p -> OffsetSpec.latest())))
                .all())
        .values()
        .stream()
        .mapToLong(info -> info.offset())
        .sum();
  }

  @Override
  public void close() {
    admin.close(Duration.ZERO);
  }
}
