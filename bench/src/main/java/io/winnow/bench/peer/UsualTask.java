package io.winnow.bench.peer;

import static java.util.Objects.requireNonNull;

import io.apicurio.registry.utils.converter.avro.AvroData;
import io.winnow.format.Build;
import io.winnow.format.page.Bytes;
import io.winnow.format.settings.WriterSettings;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.store.S3Store;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import org.apache.commons.lang3.function.Failable;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.connect.sink.SinkRecord;
import org.apache.kafka.connect.sink.SinkTask;
import org.apache.parquet.hadoop.ParquetWriter;
import org.jspecify.annotations.Nullable;

/**
 * Struct to Avro to AvroParquetWriter: a file for each partition, uploaded whenever Connect commits
 * offsets.
 */
public final class UsualTask extends SinkTask {
  private record Open(String key, Bytes bytes, ParquetWriter<Object> writer) {}

  private final AvroData avroData = new AvroData(100);
  private final Map<Integer, Open> files = new HashMap<>();
  private Map<String, String> config = Map.of();
  private @Nullable ObjectStore store;

  public UsualTask() {}

  @Override
  public String version() {
    return Build.VERSION;
  }

  @Override
  public void start(Map<String, String> settings) {
    config = settings;
    store = new S3Store(settings);
  }

  @Override
  public void put(Collection<SinkRecord> records) {
    Failable.run(
        () -> {
          for (SinkRecord record : records)
            files
                .computeIfAbsent(record.kafkaPartition(), partition -> open(record))
                .writer
                .write(avroData.fromConnectData(record.valueSchema(), record.value()));
        });
  }

  private Open open(SinkRecord first) {
    Bytes bytes = new Bytes(1 << 20);
    return new Open(
        config.get("topics.dir")
            + "/"
            + first.kafkaPartition()
            + "+"
            + first.kafkaOffset()
            + ".parquet",
        bytes,
        Failable.get(
            () ->
                Baseline.open(
                    avroData.fromConnectSchema(first.valueSchema()),
                    new WriterSettings(config).pages,
                    bytes)));
  }

  @Override
  public void flush(Map<TopicPartition, OffsetAndMetadata> offsets) {
    for (Open file : files.values()) {
      Failable.run(file.writer::close);
      requireNonNull(store).put(file.key, file.bytes.copy());
    }
    files.clear();
  }

  @Override
  public void stop() {
    if (store != null) store.close();
  }
}
