package io.winnow.connect.batch;

import static java.util.Objects.requireNonNull;

import io.winnow.connect.commit.SealedBatch;
import io.winnow.lake.commit.Counts;
import io.winnow.lake.commit.PartitionProgress;
import io.winnow.lake.origin.Partition;
import io.winnow.lake.upkeep.watermark.TopicEnds;
import org.apache.kafka.connect.sink.SinkRecord;
import org.jspecify.annotations.Nullable;

/**
 * What one partition has added to its group's batch since its last commit. Used on the task's
 * thread only.
 */
public final class PartitionTally {
  final Partition partition;
  final String suffix;
  final EventTimes times;
  ForeignRecords foreignRecords;

  long received;
  long written;
  long writtenRows;
  long rejected;
  long skipped;
  @Nullable SinkRecord lastRecord;

  /**
   * The time of the partition's first record in the open batch. It has no meaning while the batch
   * has none.
   */
  long firstTime;

  /** The offset before which every record has been handled. */
  private long next;

  private long submitted;
  private TopicEnds.@Nullable Offsets kafkaOffsets;

  PartitionTally(Partition partition, PartitionProgress start, String suffix, EventTimes times) {
    this.partition = partition;
    this.suffix = suffix;
    this.times = times;
    foreignRecords = new ForeignRecords(requireNonNull(start.foreignFilesToSkip()));
    submitted = start.nextOffset();
    next = submitted;
  }

  /** Records that every record before an offset has been handled. */
  public void advanceTo(long offset) {
    next = Math.max(next, offset);
  }

  /**
   * Stores Kafka's offsets. The next commit records the earliest one, so that no rewind goes back
   * further.
   */
  public void updateKafkaOffsets(TopicEnds.Offsets offsets) {
    kafkaOffsets = offsets;
  }

  /** Whether the open batch has rows or changes of the partition. */
  public boolean isInBatch() {
    return written > 0;
  }

  boolean hasAdvanced() {
    return next > submitted;
  }

  /** Returns the partition's part in a commit, and starts counting again. */
  SealedBatch.Part seal() {
    SealedBatch.Part part =
        new SealedBatch.Part(
            next,
            new Counts(received, written, writtenRows, rejected, skipped),
            lastRecord == null ? null : BatchFiller.fingerprint(lastRecord),
            foreignRecords.remaining(),
            times.takeWatermark(kafkaOffsets == null || next >= kafkaOffsets.end()),
            kafkaOffsets == null ? null : kafkaOffsets.begin());
    received = 0;
    written = 0;
    writtenRows = 0;
    rejected = 0;
    skipped = 0;
    lastRecord = null;
    submitted = next;
    return part;
  }
}
