package io.winnow.bench;

import io.winnow.integration.stack.Await;
import io.winnow.integration.stack.LocalStack;
import io.winnow.lake.store.Backoff;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** A connector on a worker of its own, so that the worker's CPU time is the connector's. */
final class MeasuredSink implements AutoCloseable {
  final String name;
  final LocalStack.Worker worker;
  private final LocalStack stack;
  private Map<String, String> config = Map.of();

  /** Starts the worker. The connector starts at the first {@link #configure}. */
  MeasuredSink(LocalStack stack, String name) throws IOException {
    this.stack = stack;
    this.name = name;
    List<String> jvm =
        Stream.concat(
                Stream.of("-Xms2g", "-Xmx2g", "-XX:+AlwaysPreTouch", WorkerCpu.JVM_OPTION),
                HeapWatch.JVM_OPTIONS.stream())
            .toList();
    worker =
        stack.worker(
            ApacheSink.WORKER,
            name,
            jvm,
            Map.of("offset.flush.interval.ms", ApacheSink.COMMIT_MILLIS));
  }

  void configure(Map<String, String> settings) {
    config = settings;
    worker.rest().put(name, config);
  }

  Map<String, String> config() {
    return config;
  }

  WorkerCpu cpu() {
    return WorkerCpu.of(worker.process());
  }

  void awaitEndOf(String topic) {
    awaitEndOf(topic, name);
  }

  /**
   * Waits until one of the worker's connectors has committed all of a topic. It asks the broker
   * often and the worker seldom, since the worker's CPU is being counted.
   */
  void awaitEndOf(String topic, String connector) {
    long end = stack.topics.end(topic);
    Await.until(
        connector + " to commit " + topic,
        1800,
        () -> {
          for (int i = 0; i < 100; i++) {
            if (stack.topics.committed(connector) >= end) return true;
            Backoff.sleep(200);
          }
          stack.drain(worker.rest(), connector, 0, 1, committed -> worker.process().requireAlive());
          return false;
        });
  }

  @Override
  public void close() {
    worker.close();
  }
}
