package io.winnow.bench;

import io.winnow.integration.stack.LocalStack;
import io.winnow.integration.stack.Runtimes;
import io.winnow.integration.stack.StructConverter;
import java.io.IOException;
import java.util.Map;
import java.util.TreeMap;

/** Apache Iceberg's own sink, as the benchmarks run it. */
final class ApacheSink {
  /** It needs a class that Kafka 4.4 no longer has. */
  static final String WORKER = "connect-3.7";

  static final String COMMIT_MILLIS = "10000";

  static final String CONTROL_TOPIC = "iceberg.control.topic";

  private ApacheSink() {}

  /**
   * Creates the sink's control topic, and returns its settings apart from those for the catalog.
   */
  static Map<String, String> config(
      LocalStack stack, String connector, String table, Options options) {
    stack.topics.create(connector + "-control", 1);
    Map<String, String> config =
        new TreeMap<>(
            Map.of(
                "connector.class", "org.apache.iceberg.connect.IcebergSinkConnector",
                "value.converter", StructConverter.class.getName(),
                "value.converter.schema.registry.url", stack.registry.url()));
    Map.of(
            "tables",
            table,
            "tables.auto-create-enabled",
            "true",
            "tables.write-props.write.parquet.compression-codec",
            "zstd",
            "tables.write-props.write.parquet.compression-level",
            Integer.toString(options.settings().pages.level()),
            "control.commit.interval-ms",
            COMMIT_MILLIS,
            "kafka.bootstrap.servers",
            stack.topics.bootstrap())
        .forEach((key, value) -> config.put("iceberg." + key, value));
    config.put(CONTROL_TOPIC, connector + "-control");
    return config;
  }

  /** Installs it, and the converter that it reads Avro with. */
  static void install(LocalStack stack) throws IOException {
    Runtimes.plugin(stack.plugins().resolve("peers"), System.getProperty("java.class.path"));
    Runtimes.plugin(stack.plugins().resolve("iceberg"), Runtimes.classpath("iceberg"));
  }
}
