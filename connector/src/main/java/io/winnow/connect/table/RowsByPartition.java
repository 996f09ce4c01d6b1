package io.winnow.connect.table;

import static java.util.Objects.requireNonNull;

import io.winnow.lake.origin.Origin;
import io.winnow.lake.origin.Partition;
import io.winnow.lake.origin.Range;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/**
 * Counts the rows that each Kafka partition has put in one file or change list, for its origins.
 * Not thread-safe.
 */
public final class RowsByPartition {
  private static final int BYTES_OF_A_PARTITION = 200;

  private static final class Rows {
    final Partition partition;
    final int index;
    final long firstOffset;
    long lastOffset;
    long count;
    long minTime = Long.MAX_VALUE;
    long maxTime = Long.MIN_VALUE;

    Rows(Partition partition, int index, long firstOffset) {
      this.partition = partition;
      this.index = index;
      this.firstOffset = firstOffset;
    }
  }

  /** In the order of their first rows. All are of one topic. */
  private final Map<Integer, Rows> partitions = new LinkedHashMap<>();

  private @Nullable Rows last;

  /** Adds a row, which counts as this many, and returns the index of its partition's origin. */
  public int add(PlacedRow row, long time, int count) {
    int number = row.record().originalKafkaPartition();
    Rows own = last;
    if (own == null || own.partition.number() != number) {
      own =
          partitions.computeIfAbsent(
              number,
              first ->
                  new Rows(
                      new Partition(row.record().originalTopic(), number),
                      partitions.size(),
                      row.offset()));
      last = own;
    }
    own.lastOffset = row.offset();
    own.count += count;
    own.minTime = Math.min(own.minTime, time);
    own.maxTime = Math.max(own.maxTime, time);
    return own.index;
  }

  public long retainedBytes() {
    return (long) BYTES_OF_A_PARTITION * partitions.size();
  }

  public Map<Partition, Range> offsets() {
    Map<Partition, Range> offsets = new LinkedHashMap<>();
    partitions
        .values()
        .forEach(own -> offsets.put(own.partition, new Range(own.firstOffset, own.lastOffset)));
    return offsets;
  }

  /** Returns the lowest and the highest offset of any partition. */
  public Range allOffsets() {
    return range(own -> own.firstOffset, own -> own.lastOffset);
  }

  public Range allTimes() {
    return range(own -> own.minTime, own -> own.maxTime);
  }

  private Range range(ToLongFunction<Rows> min, ToLongFunction<Rows> max) {
    return new Range(
        partitions.values().stream().mapToLong(min).min().orElseThrow(),
        partitions.values().stream().mapToLong(max).max().orElseThrow());
  }

  public List<Origin> origins(
      String name, Map<Partition, Origin.Commit> commits, boolean timesOfField) {
    return partitions.values().stream()
        .map(
            own ->
                new Origin(
                    name,
                    own.count,
                    requireNonNull(commits.get(own.partition)),
                    new Range(own.minTime, own.maxTime),
                    timesOfField,
                    0,
                    null,
                    null))
        .toList();
  }
}
