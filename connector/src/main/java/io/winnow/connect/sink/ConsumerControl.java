package io.winnow.connect.sink;

import java.lang.reflect.Field;
import java.time.Duration;
import org.apache.commons.lang3.reflect.FieldUtils;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.connect.sink.SinkTaskContext;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Steers the consumer for one partition, through Connect. Used on the task's thread only. */
final class ConsumerControl {
  private static final Logger LOG = LoggerFactory.getLogger(ConsumerControl.class);
  private final SinkTaskContext context;
  private final TopicPartition partition;
  private boolean paused;
  private boolean seeking;

  ConsumerControl(SinkTaskContext context, TopicPartition partition) {
    this.context = context;
    this.partition = partition;
  }

  void pause(boolean pause) {
    if (pause && !paused) context.pause(partition);
    if (!pause && paused) context.resume(partition);
    paused = pause;
  }

  /** Takes effect at the next poll. Until then, what Connect delivers and reports is stale. */
  void seek(long offset) {
    context.offset(partition, offset);
    seeking = true;
  }

  void polled() {
    seeking = false;
  }

  boolean seeking() {
    return seeking;
  }

  /**
   * The consumer's position, or -1. It is past the transaction markers that end a topic, which
   * Connect never shows a task; without it such a topic keeps a lag of 1.
   */
  long consumerPosition() {
    try {
      Field field = FieldUtils.getField(context.getClass(), "consumer", true);
      return field != null && field.get(context) instanceof Consumer<?, ?> real
          ? real.position(partition, Duration.ZERO)
          : -1;
    } catch (IllegalAccessException | IllegalStateException | TimeoutException e) {
      LOG.debug("No position for {}", partition, e);
      return -1;
    }
  }
}
