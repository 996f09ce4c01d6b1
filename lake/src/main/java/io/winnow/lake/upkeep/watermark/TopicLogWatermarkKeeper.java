package io.winnow.lake.upkeep.watermark;

import io.winnow.lake.commit.CommitLog;
import io.winnow.lake.commit.PartitionProgress;
import io.winnow.lake.origin.Partition;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Computes the watermark of Iceberg tables from the topics' logs as the task has last read them. An
 * outdated log only holds the watermark back, so this makes no request. Snapshots and receipts
 * carry the result.
 */
public final class TopicLogWatermarkKeeper implements WatermarkKeeper {
  private final Supplier<List<CommitLog>> logs;
  private final Supplier<@Nullable Long> inReceipts;
  private final TopicEnds ends;
  private Map<Partition, PartitionProgress> read = Map.of();
  private Watermark known = Watermark.NONE;

  public TopicLogWatermarkKeeper(
      Supplier<List<CommitLog>> logs, Supplier<@Nullable Long> inReceipts, TopicEnds ends) {
    this.logs = logs;
    this.inReceipts = inReceipts;
    this.ends = ends;
  }

  @Override
  public void readLogs() {
    Map<Partition, PartitionProgress> before = read;
    read = logs.get().stream().collect(Collectors.toMap(CommitLog::partition, CommitLog::progress));
    // A rewind or a reset gives a partition a new suffix, and takes back what the watermark has
    // promised.
    if (before.isEmpty()
        || read.entrySet().stream()
            .anyMatch(
                now ->
                    !before
                        .getOrDefault(now.getKey(), now.getValue())
                        .suffix()
                        .equals(now.getValue().suffix()))) known = Watermark.NONE;
  }

  @Override
  public void advance(Map<Partition, TopicEnds.Offsets> offsets, long now) {
    if (!offsets.isEmpty()) known = known.at(ends.watermark(read, offsets, now));
  }

  @Override
  public void follow() {
    read = Map.of();
    known = Watermark.NONE.at(inReceipts.get());
  }

  @Override
  public Watermark known() {
    return known;
  }
}
