package io.winnow.connect.sink;

import io.winnow.connect.metrics.ActivityLog;
import io.winnow.connect.metrics.TaskMetrics;
import io.winnow.format.write.FileWriter;
import io.winnow.lake.commit.CommitLog;
import io.winnow.lake.commit.LogEntry;
import io.winnow.lake.commit.Partition;
import io.winnow.lake.commit.PublishProgress;

/** What follows a commit. Each learns of it from the log's entry, which stays until all have. */
record CommitFollowers(
    TaskMetrics metrics, CompactionJob compaction, WatermarkJob watermarks, int keptEntries) {
  /** Compaction that falls further behind finds its files by a sweep. */
  private static final int MAX_UNREAD_ENTRIES = 1000;

  void finished(FileWriter.Summary file) {
    metrics.finished(file);
  }

  void committed(Partition partition, LogEntry entry) {
    metrics.committed(entry);
    if (!entry.files().isEmpty())
      metrics.activity.say(
          ActivityLog.Kind.COMMITS,
          () ->
              "Committed %d records of %s in %d files of %d bytes; the next offset is %d"
                  .formatted(
                      entry.counts().written(),
                      partition,
                      entry.files().size(),
                      entry.files().stream().mapToLong(file -> file.data().size()).sum(),
                      entry.progress().next()));
  }

  void prune(Partition partition, CommitLog log) {
    long unread =
        Math.max(compaction.firstEntryNeeded(partition), log.number() - MAX_UNREAD_ENTRIES);
    PublishProgress publishing = log.progress().publishing();
    if (publishing != null && publishing.waits()) unread = publishing.published() + 1;
    log.pruneBefore(
        Math.min(
            Math.min(unread, watermarks.firstEntryNeeded(partition)), log.number() - keptEntries));
  }
}
