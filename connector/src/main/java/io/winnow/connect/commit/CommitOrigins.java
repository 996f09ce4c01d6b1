package io.winnow.connect.commit;

import static java.util.Objects.requireNonNull;

import io.winnow.connect.file.OpenFile;
import io.winnow.connect.table.KeyChanges;
import io.winnow.connect.table.OwnedLog;
import io.winnow.lake.commit.PartitionProgress;
import io.winnow.lake.origin.Origin;
import io.winnow.lake.origin.Partition;
import io.winnow.lake.origin.Range;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Describes a commit for the origins of its files, which are finished one after the other. Not
 * thread-safe.
 */
final class CommitOrigins {
  private final SealedBatch batch;
  private final OwnedLog log;
  private final long time;

  // For each partition, counted over the files that have its rows.
  private final Map<Partition, Long> firstOffsets = new HashMap<>();
  private final Map<Partition, Integer> files = new HashMap<>();
  private final Map<Partition, Integer> finishedFiles = new HashMap<>();

  CommitOrigins(SealedBatch batch, OwnedLog log, long time) {
    this.batch = batch;
    this.log = log;
    this.time = time;
    Stream.concat(
            batch.files().stream().map(OpenFile::offsets),
            batch.changes().stream().map(KeyChanges::offsets))
        .forEach(
            file ->
                file.forEach(
                    (partition, offsets) -> {
                      firstOffsets.merge(partition, offsets.min(), Math::min);
                      files.merge(partition, 1, Integer::sum);
                    }));
  }

  /** Returns the commit of each partition in the next file, given that file's offsets. */
  Map<Partition, Origin.Commit> forNextFile(Map<Partition, Range> file) {
    Map<Partition, Origin.Commit> commits = new LinkedHashMap<>();
    file.forEach(
        (partition, offsets) -> {
          PartitionProgress before = log.progress(partition);
          commits.put(
              partition,
              new Origin.Commit(
                  partition.topic(),
                  partition.number(),
                  before.generation(),
                  before.lastDataCommitOffset(),
                  before.lastDataCommitTime(),
                  requireNonNull(firstOffsets.get(partition)),
                  requireNonNull(
                          batch.parts().get(partition),
                          "a file has rows of a partition that is not in its commit")
                      .next(),
                  time,
                  finishedFiles.merge(partition, 1, Integer::sum) - 1,
                  requireNonNull(files.get(partition)),
                  offsets.min(),
                  offsets.max()));
        });
    return commits;
  }
}
