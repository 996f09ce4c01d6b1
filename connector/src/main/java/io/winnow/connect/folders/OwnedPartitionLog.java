package io.winnow.connect.folders;

import static java.util.Objects.requireNonNull;

import io.winnow.connect.config.SinkSettings;
import io.winnow.connect.table.OwnedLog;
import io.winnow.lake.commit.LoggedFile;
import io.winnow.lake.commit.PartitionCommit;
import io.winnow.lake.commit.PartitionLog;
import io.winnow.lake.commit.PartitionProgress;
import io.winnow.lake.origin.Partition;
import io.winnow.lake.store.ObjectStore;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.ToLongFunction;

/** A task's writes to the log of one partition in a table of folders. */
final class OwnedPartitionLog implements OwnedLog {
  private final SinkSettings settings;
  private final PartitionLog log;
  private final ToLongFunction<PartitionLog> firstEntryNeeded;
  private final Runnable afterTakeover;

  /**
   * The function returns the number of the oldest entry that the background jobs have yet to read.
   */
  OwnedPartitionLog(
      SinkSettings settings,
      PartitionLog log,
      ToLongFunction<PartitionLog> firstEntryNeeded,
      Runnable afterTakeover) {
    this.settings = settings;
    this.log = log;
    this.firstEntryNeeded = firstEntryNeeded;
    this.afterTakeover = afterTakeover;
  }

  @Override
  public void takeOver(String topicId, Function<String, List<ObjectStore.OpenUpload>> uploadsIn) {
    log.recover(settings.name, topicId, () -> uploadsIn.apply(settings.topicsDir));
    afterTakeover.run();
    prune();
  }

  @Override
  public PartitionProgress progress(Partition partition) {
    return log.progress();
  }

  @Override
  public long lastEntry() {
    return log.number();
  }

  @Override
  public boolean sharesFiles() {
    return false;
  }

  @Override
  public void commit(Map<Partition, PartitionCommit> commits, List<LoggedFile> files) {
    PartitionCommit commit = requireNonNull(commits.get(log.partition()));
    log.commit(commit.progress(), commit.counts(), files.stream().map(LoggedFile::file).toList());
    prune();
  }

  @Override
  public void checkNotFenced() {
    log.checkNotFenced();
  }

  @Override
  public void fallIdle() {
    log.supersede();
    prune();
  }

  private void prune() {
    log.pruneBefore(
        Math.min(firstEntryNeeded.applyAsLong(log), log.number() - settings.keptEntries));
  }
}
