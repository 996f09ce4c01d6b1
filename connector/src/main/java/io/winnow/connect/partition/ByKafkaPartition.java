package io.winnow.connect.partition;

import io.winnow.lake.commit.CommittedFile;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.kafka.connect.sink.SinkRecord;

/** The folder {@code partition=N}. */
final class ByKafkaPartition implements FolderRule {
  private final Map<Integer, String> folders = new HashMap<>();

  private static int number(SinkRecord record) {
    return Objects.requireNonNullElse(record.kafkaPartition(), record.originalKafkaPartition());
  }

  @Override
  public String folder(SinkRecord record, Fields fields, long time) {
    return folders.computeIfAbsent(number(record), n -> "partition=" + n);
  }

  @Override
  public List<CommittedFile.PartitionValue> values(SinkRecord record, Fields fields, long time) {
    return List.of(
        new CommittedFile.PartitionValue("partition", "long", Integer.toString(number(record))));
  }
}
