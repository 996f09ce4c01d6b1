package io.winnow.connect.partition;

import io.winnow.lake.commit.CommittedFile;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.commons.lang3.StringUtils;
import org.apache.kafka.connect.sink.SinkRecord;
import org.jspecify.annotations.Nullable;

/** A folder {@code name=value} for each of some values of the record. */
record ByValues(List<String> names, List<String> sources, ByValues.Lookup lookup, boolean confluent)
    implements FolderRule {
  interface Lookup {
    @Nullable Object get(SinkRecord record, Fields fields, String source);
  }

  @Override
  public String folder(SinkRecord record, Fields fields, long time) {
    StringBuilder path = new StringBuilder();
    for (int i = 0; i < names.size(); i++) {
      Object value = lookup.get(record, fields, sources.get(i));
      path.append(i == 0 ? "" : "/")
          .append(
              confluent
                  ? Segments.confluent(names.get(i), value)
                  : Segments.hive(names.get(i), value));
    }
    return path.toString();
  }

  @Override
  public List<CommittedFile.PartitionValue> values(SinkRecord record, Fields fields, long time) {
    return IntStream.range(0, names.size())
        .mapToObj(i -> typed(names.get(i), lookup.get(record, fields, sources.get(i))))
        .toList();
  }

  private static CommittedFile.PartitionValue typed(String name, @Nullable Object value) {
    String type = "string";
    if (value == null) type = "null";
    else if (value instanceof Boolean) type = "boolean";
    else if (value instanceof Long) type = "long";
    else if (value instanceof Number) type = value instanceof Double ? "double" : "decimal";
    else if (value instanceof LocalDate) type = "date";
    else if (value instanceof LocalTime) type = "time";
    else if (value instanceof Instant) type = "timestamp";
    else if (value instanceof LocalDateTime) type = "local_timestamp";
    return new CommittedFile.PartitionValue(
        name,
        type,
        value == null ? null : StringUtils.truncate(value.toString(), Folders.MAX_PATH_BYTES));
  }
}
