package io.winnow.lake.commit;

import static java.util.Objects.requireNonNull;

import io.winnow.format.file.ParquetFile;
import io.winnow.lake.origin.Partition;
import java.util.Map;
import java.util.Optional;
import org.apache.commons.lang3.math.NumberUtils;

/**
 * Names the commit that a file was written for, in the file's footer. A file for an Iceberg table
 * exists before its commit does. If the commit is never made, this lets a sweep recognize the file
 * as an orphan.
 *
 * @param log the id of one of the file's partitions, as in {@link PublishProgress}
 * @param number the file is either in that partition's first commit from this number on, or in none
 */
public record IntendedEntry(String topic, String log, long number) {
  private static final String ENTRY = "winnow.entry";

  /** Names a partition's next commit with files. No earlier commit of it has a number as high. */
  public static IntendedEntry nextOf(Partition partition, PartitionProgress progress) {
    PublishProgress publishing = requireNonNull(progress.publishing());
    return new IntendedEntry(partition.topic(), publishing.logId(), publishing.lastDataEntry() + 1);
  }

  public static Optional<IntendedEntry> of(ParquetFile file) {
    return Optional.ofNullable(file.entries().get(ENTRY))
        .map(text -> text.split(" ", -1))
        .filter(parts -> parts.length == 3)
        .map(
            parts ->
                new IntendedEntry(
                    parts[0], parts[1], NumberUtils.toLong(parts[2], Long.MAX_VALUE)));
  }

  public Map<String, String> footerEntries() {
    return Map.of(ENTRY, topic + " " + log + " " + number);
  }
}
