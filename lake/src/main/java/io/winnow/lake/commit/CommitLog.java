package io.winnow.lake.commit;

import io.winnow.lake.origin.Partition;
import java.util.List;
import java.util.Optional;

/**
 * One Kafka partition's commits, as a command or a job sees them. They are in the partition's own
 * log, or in its topic's. {@link CommitLogs} finds and changes them. A change fails with {@link
 * FencedException} if the partition has changed since it was last read. Not thread-safe.
 */
public sealed interface CommitLog permits PartitionLog, TopicLogMember {
  String topicsDir();

  Partition partition();

  /** Returns the partition's entry as it was last read or written. */
  LogEntry entry();

  default PartitionProgress progress() {
    return entry().progress();
  }

  /** Reads the partition's newest entry, if there is one, and changes nothing. */
  Optional<LogEntry> read();

  /** Returns a new view of the same log, which must be read before it is used. */
  CommitLog reopen();

  /**
   * Returns the committed files that the log still lists, back to the partition's last reset,
   * rewind or repair.
   */
  List<LoggedFile> retainedFiles();

  /** Throws if the partition belongs to another connector. */
  void checkOwner(String connector);
}
