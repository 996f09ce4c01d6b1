package io.winnow.integration;

import static org.assertj.core.api.Assertions.assertThat;

import io.winnow.integration.stack.Await;
import io.winnow.integration.stack.Child;
import io.winnow.integration.stack.LocalStack;
import io.winnow.integration.stack.Runtimes;
import io.winnow.integration.stack.S3Server;
import io.winnow.integration.stack.Topics;
import io.winnow.lake.store.Backoff;
import io.winnow.lake.table.Table;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;

/** The scenarios on a local stack with one worker. */
abstract class LocalScenarios extends Scenarios {
  LocalStack stack;
  LocalStack.Worker worker;

  void start(String runtime, Map<String, String> plugins, String converter) throws IOException {
    stack = new LocalStack();
    for (Map.Entry<String, String> plugin : plugins.entrySet())
      Runtimes.plugin(stack.plugins().resolve(plugin.getKey()), plugin.getValue());
    worker =
        stack
            .worker(
                runtime, "workers", Child.small(768), Map.of("offset.flush.interval.ms", "1000"))
            .ready();
    rest = worker.rest();
    topics = stack.topics;
    s3Port = stack.s3.port();
    orderId = stack.registry.register(ORDER);
    deployment = new HashMap<>(S3Server.settings(s3Port));
    deployment.putAll(
        Map.of(
            "value.converter",
            converter,
            "value.converter.schema.registry.url",
            stack.registry.url()));
  }

  private void send(KafkaProducer<byte[], byte[]> producer, ProducerRecord<byte[], byte[]> record) {
    producer.beginTransaction();
    Topics.get(producer.send(record));
  }

  /** Lands a topic of three transactions, of which the second was aborted, and returns the ids. */
  List<String> landTransactions(String topic, String... settings) {
    topics.create(topic, 1);
    try (KafkaProducer<byte[], byte[]> producer =
        topics.producer(Map.of("transactional.id", topic))) {
      producer.initTransactions();
      for (int id = 0; id < 3; id++) {
        send(producer, record(topic, id));
        if (id == 1) producer.abortTransaction();
        else producer.commitTransaction();
      }
    }
    rest.put(topic, connector(topic, ArrayUtils.add(settings, "rotate.max.age.ms=200")));
    drain(topic, 6);
    rest.delete(topic);
    return query(topic, "select id from FILES order by id");
  }

  @Test
  void anAbortedRecordLandsOnlyWhenTheConfigAsksForIt() {
    assertThat(landTransactions("aborted")).containsExactly("0", "2");
    assertThat(
            landTransactions("uncommitted", "consumer.override.isolation.level=read_uncommitted"))
        .containsExactly("0", "1", "2");
  }

  @Test
  void anOpenTransactionHoldsTheWatermark() {
    // In both topics, partition 0 stays at ten o'clock while partition 1 goes on for hours.
    for (String topic : List.of("open", "idle")) {
      topics.create(topic, 2);
      topics.send(Stream.of(record(topic, 0)));
      topics.send(
          IntStream.range(3, 9)
              .mapToObj(id -> record(topic, id))
              .map(one -> new ProducerRecord<>(topic, 1, one.timestamp(), null, one.value())));
    }
    try (KafkaProducer<byte[], byte[]> producer =
        topics.producer(Map.of("transactional.id", "open"))) {
      producer.initTransactions();
      send(producer, record("open", 1));
      produce("open", 2, 3);
      rest.put(
          "open",
          connector(
              "open,idle",
              "partitioner.class=hourly",
              "timestamp.extractor=Record",
              "rotate.max.age.ms=200",
              "folder.marker=true",
              "watermark.idle.ms=1000"));
      Await.until("the idle topic's marker", 90, () -> isMarked("idle"));
      // Both topics have then been idle for several rounds.
      Backoff.sleep(3000);
      assertThat(isMarked("open")).isFalse();
      producer.commitTransaction();
    }
    Await.until("the marker", 90, () -> isMarked("open"));
    assertThat(query("open", "select id from FILES where id < 3 order by id"))
        .containsExactly("0", "1", "2");
    rest.delete("open");
  }

  private boolean isMarked(String topic) {
    try (Table table = table(topic)) {
      return table.store().list(table.path().folder()).stream()
          .anyMatch(item -> item.key().endsWith("_SUCCESS"));
    }
  }

  @AfterAll
  void stop() {
    stack.close();
  }
}
