package io.winnow.connect;

import org.apache.kafka.clients.consumer.MockConsumer;
import org.apache.kafka.clients.consumer.internals.FetchConfig;
import org.apache.kafka.common.IsolationLevel;

/** Keeps an isolation level where Kafka's consumer does, in a class of this name. */
abstract class AbstractFetch extends MockConsumer<byte[], byte[]> {
  final FetchConfig fetchConfig =
      new FetchConfig(1, 1, 1, 1, 1, true, "", IsolationLevel.READ_UNCOMMITTED);

  AbstractFetch() {
    super("earliest");
  }
}
