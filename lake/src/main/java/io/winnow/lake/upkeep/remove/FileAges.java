package io.winnow.lake.upkeep.remove;

import static java.util.Objects.requireNonNull;

import io.winnow.format.file.ColumnSummary;
import io.winnow.format.file.ParquetFile;
import io.winnow.format.page.Leaf;
import io.winnow.format.page.Order;
import io.winnow.lake.commit.Origin;
import io.winnow.lake.iceberg.read.IcebergContents;
import io.winnow.lake.iceberg.schema.FileMetrics;
import io.winnow.lake.iceberg.schema.NameMappings;
import io.winnow.lake.metadata.SchemaLog;
import io.winnow.lake.metadata.TablePath;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import org.apache.iceberg.PartitionField;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.types.Types.DateType;
import org.apache.iceberg.types.Types.TimestampType;

/**
 * The time by which a file expires: that which partitions its Iceberg table, else that which {@code
 * timestamp.extractor} names, else that of its commit. A time that nobody has chosen, such as
 * Kafka's timestamp in wall-clock folders, may be anything, and removes nothing.
 */
public final class FileAges {
  /** What the connector's {@code timestamp.extractor} names. */
  public enum By {
    COMMIT,
    KAFKA_TIMESTAMP,
    FIELD
  }

  private final TablePath table;
  private final By by;

  /**
   * Files before format version 3 do not say whose times they have, but the table's partitioners
   * do.
   */
  private final boolean hasAlwaysGoneByField;

  FileAges(TablePath table, By by) {
    this.table = table;
    this.by = by;
    List<String> partitioners =
        by == By.FIELD ? new SchemaLog(table).load().schema().partitioners() : List.of();
    hasAlwaysGoneByField =
        !partitioners.isEmpty()
            && partitioners.stream().allMatch(way -> way.contains(" by the field "));
  }

  /** In epoch milliseconds; Long.MAX_VALUE for a file with rows that no connector committed. */
  long newest(ParquetFile file, List<Origin> origins) {
    if (origins.stream().anyMatch(origin -> origin.commit() == null)) return Long.MAX_VALUE;
    OptionalLong partitioned =
        table.contents() instanceof IcebergContents iceberg
            ? ofPartitionSource(iceberg, file)
            : OptionalLong.empty();
    return partitioned.orElseGet(
        () -> origins.stream().mapToLong(this::of).max().orElse(Long.MAX_VALUE));
  }

  private long of(Origin origin) {
    boolean isChosen =
        by == By.KAFKA_TIMESTAMP
            || (by == By.FIELD && (origin.timesOfField() || hasAlwaysGoneByField));
    return isChosen && origin.times() != null
        ? origin.times().max()
        : requireNonNull(origin.commit()).time();
  }

  /**
   * The greatest value of the dates and timestamps that the table is partitioned by, unless a row
   * has none.
   */
  private static OptionalLong ofPartitionSource(IcebergContents iceberg, ParquetFile file) {
    TableMetadata metadata = iceberg.table().metadata();
    Map<Integer, Leaf> columns = FileMetrics.columns(file.footer(), NameMappings.of(metadata));
    List<Long> times = new ArrayList<>();
    for (PartitionField field : metadata.spec().fields()) {
      org.apache.iceberg.types.Type type = metadata.schema().findType(field.sourceId());
      boolean isDate = type instanceof DateType;
      if (!(isDate || type instanceof TimestampType) || !field.transform().preservesOrder())
        continue;
      Leaf leaf = columns.get(field.sourceId());
      ColumnSummary summary =
          leaf == null
              ? null
              : ColumnSummary.of(file.footer(), List.of(leaf)).stream().findFirst().orElse(null);
      if (summary == null || summary.nulls() > 0 || summary.max() == null)
        return OptionalLong.empty();
      long greatest = Order.integer(summary.max());
      times.add(
          isDate ? Duration.ofDays(greatest + 1).toMillis() - 1 : Math.floorDiv(greatest, 1000));
    }
    return times.stream().mapToLong(time -> time).max();
  }
}
