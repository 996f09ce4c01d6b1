package io.winnow.lake.commit;

import static java.util.Objects.requireNonNull;

import io.winnow.lake.origin.Partition;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** One partition's view of its topic's log. */
final class TopicLogMember implements CommitLog {
  final TopicLog log;
  private final Partition partition;
  private TopicLog.State state;
  private PartitionProgress progress;

  /** If the state lacks the partition, the progress is the one that its own log was sealed with. */
  TopicLogMember(
      TopicLog log, Partition partition, TopicLog.State state, PartitionProgress progress) {
    this.log = log;
    this.partition = partition;
    this.state = state;
    this.progress = progress;
  }

  TopicLog.State state() {
    return state;
  }

  void advanceTo(TopicLog.State later) {
    state = later;
    TopicEntry.Slot slot = later.slots.get(partition.number());
    if (slot != null) progress = slot.progress();
  }

  /** Whether a state has the partition as this view last saw it. */
  boolean isUnchangedIn(TopicLog.State later) {
    return later.epochOf(partition).equals(state.epochOf(partition));
  }

  void checkUnchangedIn(TopicLog.State later) {
    if (!isUnchangedIn(later)) throw new FencedException(partition);
  }

  /** Returns the partition's own log, which has its commits from before it moved. */
  PartitionLog ownLog() {
    return new PartitionLog(log.store, log.topicsDir, partition);
  }

  boolean hasCommitsInOwnLog() {
    return requireNonNull(progress.publishing()).base() > 0;
  }

  @Override
  public String topicsDir() {
    return log.topicsDir;
  }

  @Override
  public Partition partition() {
    return partition;
  }

  /** The entry lists no files, because they were finished before their commit. */
  @Override
  public LogEntry entry() {
    return new LogEntry(
        state.entry.kind(), state.epochOf(partition), "", progress, null, Counts.NONE, List.of());
  }

  @Override
  public Optional<LogEntry> read() {
    advanceTo(log.read());
    return Optional.of(entry());
  }

  @Override
  public CommitLog reopen() {
    return new TopicLogMember(log, partition, state, progress);
  }

  @Override
  public List<LoggedFile> retainedFiles() {
    TopicEntry.Slot slot = state.slots.get(partition.number());
    List<LoggedFile> files = new ArrayList<>();
    if (slot != null)
      log.retainedFiles(partition, state).tailMap(slot.since()).values().forEach(files::addAll);
    PartitionLog own = ownLog();
    if (hasCommitsInOwnLog()
        && own.read().isPresent()
        && own.progress().suffix().equals(progress.suffix())) files.addAll(own.retainedFiles());
    return files;
  }

  @Override
  public void checkOwner(String connector) {
    progress.checkOwner(partition, log.url(state.number()), connector);
  }
}
