package io.winnow.connect.sink;

import io.winnow.connect.metrics.TaskMetrics;
import io.winnow.format.write.FileWriter;
import io.winnow.lake.commit.CommitLog;
import io.winnow.lake.commit.LogEntry;
import io.winnow.lake.commit.Partition;
import io.winnow.lake.commit.Publishing;

/** What follows a commit. Each learns of it from the log's entry, which stays until all have. */
record CommitFollowers(TaskMetrics metrics, Compaction compaction, int keptEntries) {
  /** Compaction that falls further behind finds its files by a sweep. */
  private static final int MAX_UNREAD_ENTRIES = 1000;

  void finished(FileWriter.Summary file) {
    metrics.finished(file);
  }

  void committed(LogEntry entry) {
    metrics.committed(entry);
  }

  void prune(Partition partition, CommitLog log) {
    long unread =
        Math.max(compaction.firstEntryNeeded(partition), log.number() - MAX_UNREAD_ENTRIES);
    Publishing publishing = log.progress().publishing();
    if (publishing != null && publishing.waits()) unread = publishing.published() + 1;
    log.pruneBefore(Math.min(unread, log.number() - keptEntries));
  }
}
