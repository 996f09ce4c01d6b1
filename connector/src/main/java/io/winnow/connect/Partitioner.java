package io.winnow.connect;

import io.winnow.connect.partition.Segments;
import java.util.Map;
import org.apache.kafka.connect.sink.SinkRecord;
import org.jspecify.annotations.Nullable;

/**
 * Chooses each record's folder beneath its table. Put an implementation's jar in the plugin's lib
 * folder and name the class in {@code partitioner.class}. Each task has its own instance.
 */
public interface Partitioner {
  /** The fields of a record's value, read on demand. */
  interface Fields {
    /**
     * The value at a dotted path: a String, Long, Double, BigDecimal, Boolean or java.time value,
     * or null. A path that the schema lacks makes the record a bad one.
     */
    @Nullable Object get(String path);
  }

  /** Receives all of the connector's settings. */
  default void configure(Map<String, String> settings) {}

  /** A path such as {@code region=eu/day=3}. An exception makes the record a bad one. */
  String folder(SinkRecord record, Fields fields);

  /** One {@code name=value} part of a path, escaped as Hive does. */
  static String segment(String name, @Nullable Object value) {
    return Segments.hive(name, value);
  }
}
