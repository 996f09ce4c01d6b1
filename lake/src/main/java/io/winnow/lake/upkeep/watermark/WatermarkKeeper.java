package io.winnow.lake.upkeep.watermark;

import io.winnow.lake.origin.Partition;
import java.util.Map;

/**
 * Keeps one scope's watermark. In each round, the scope's owner calls {@link #readLogs}, fetches
 * Kafka's offsets, and calls {@link #advance}. Other tasks call {@link #follow}. Not thread-safe.
 */
public interface WatermarkKeeper {
  void readLogs();

  /**
   * Advances with the offsets that Kafka has given since {@link #readLogs}. They are empty if Kafka
   * did not answer.
   */
  void advance(Map<Partition, TopicEnds.Offsets> offsets, long now);

  /** Learns the watermark that the owner has reached. */
  void follow();

  Watermark known();
}
