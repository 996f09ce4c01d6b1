package io.winnow.lake.commit;

import static java.util.Objects.requireNonNull;

import io.winnow.lake.origin.Origin;
import io.winnow.lake.origin.Partition;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BiPredicate;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/** Reads the commits of one topic that a receipt does not confirm, each partition's in order. */
public final class UnpublishedCommits {
  private final Map<Partition, CommitLog> logs = new TreeMap<>();
  private final PublishReceipt receipt;
  private final Predicate<UnpublishedCommit> hasRoomAfter;
  private final List<UnpublishedCommit> commits = new ArrayList<>();
  private boolean isCut;
  private boolean isOutdated;
  private @Nullable Partition damaged;

  /** The id of the topic's log, and the number up to which it has been read. */
  private Map.@Nullable Entry<String, Long> readThrough;

  /**
   * Reads the commits.
   *
   * @param given logs of the topic. For {@link #confirmed}, they must be all its logs, read after
   *     the receipt was loaded.
   * @param hasRoomAfter is given each commit, and says whether to read more
   */
  public UnpublishedCommits(
      Collection<CommitLog> given,
      PublishReceipt receipt,
      Predicate<UnpublishedCommit> hasRoomAfter) {
    this.receipt = receipt;
    this.hasRoomAfter = hasRoomAfter;
    given.stream()
        .filter(log -> log.progress().publishing() != null)
        .forEach(log -> logs.put(log.partition(), log));
    for (CommitLog log : logs.values()) if (!isCut) readOwnLog(log);
    if (isCut) return;
    logs.values().stream()
        .filter(TopicLogMember.class::isInstance)
        .map(TopicLogMember.class::cast)
        .findFirst()
        .ifPresent(this::readTopicLog);
  }

  public List<UnpublishedCommit> commits() {
    return commits;
  }

  /**
   * Whether another program has published and pruned entries since the logs were read, so that they
   * must be read again.
   */
  public boolean isOutdated() {
    return isOutdated;
  }

  /** Throws if an unpublished entry is gone. */
  public void checkNoneRemoved() {
    if (damaged != null)
      throw new CommitException(
          damaged,
          "entries of its commit log were removed before their files were published. Stop the connector, remove the rest of that log, and run: winnow repair TABLE");
  }

  /** Format version 3 kept commits for Iceberg tables in each partition's own log. */
  private void readOwnLog(CommitLog log) {
    // The uploads of a log's newest entry may still be invisible, and a repair may roll them back.
    PartitionProgress progress = log.entry().confirmedProgress();
    PublishProgress publishing = progress.publishing();
    if (publishing == null) return;
    long published = receipt.publishedEntry(publishing);
    PartitionLog own = log instanceof TopicLogMember member ? member.ownLog() : (PartitionLog) log;
    Deque<UnpublishedCommit> found = new ArrayDeque<>();
    if (own.walkCommits(
        published,
        publishing,
        (number, entry) ->
            found.addFirst(
                commitOf(
                    0,
                    entry.withoutStatistics().loggedFiles(log.partition()),
                    partition -> number)))) {
      for (UnpublishedCommit commit : found) if (!isCut) add(commit);
      return;
    }
    // Entries are pruned only after a later entry records them as published.
    PublishProgress now =
        log.reopen().read().map(entry -> entry.progress().publishing()).orElse(null);
    if (now != null && now.logId().equals(publishing.logId()) && now.publishedEntry() <= published)
      damaged = log.partition();
    isOutdated = true;
  }

  private void readTopicLog(TopicLogMember any) {
    TopicLog log = any.log;
    TopicLog.State state = any.state();
    long first =
        (logs.values().stream().allMatch(this::isConfirmed)
                ? state.number()
                : state.published(receipt))
            + 1;
    long number = first;
    long lastGone = 0;
    for (; number <= state.number() && !isCut; number++) {
      long topicEntry = number;
      TopicEntry entry = log.entryAt(number, state).orElse(null);
      if (entry == null) lastGone = number;
      else {
        UnpublishedCommit commit =
            commitOf(
                topicEntry,
                entry.loggedFiles(log.url(number), log.topicsDir),
                partition -> publishingOf(partition).base() + topicEntry);
        if (!commit.parts().values().stream().allMatch(part -> part.isConfirmedBy(receipt)))
          add(commit);
      }
    }
    // An entry that is still unpublished has never been pruned, so no stalled writer has replaced
    // it.
    long published = first < state.number() ? log.read().entry.published() : 0;
    commits.removeIf(commit -> commit.topicEntry() > 0 && commit.topicEntry() <= published);
    if (lastGone > published) damaged = any.partition();
    else if (published >= first) isOutdated = true;
    else readThrough = Map.entry(state.entry.logId(), number - 1);
  }

  private PublishProgress publishingOf(Partition partition) {
    return requireNonNull(requireNonNull(logs.get(partition)).progress().publishing());
  }

  private boolean isConfirmed(CommitLog log) {
    PublishProgress publishing = publishingOf(log.partition());
    return publishing.lastDataEntry() <= receipt.publishedEntry(publishing);
  }

  private UnpublishedCommit commitOf(
      long topicEntry, List<LoggedFile> files, ToLongFunction<Partition> numbers) {
    Map<Partition, UnpublishedCommit.Part> parts = new TreeMap<>();
    for (LoggedFile file : files)
      for (Origin.Commit commit : file.commits()) {

        CommitLog log = logs.get(commit.source());
        if (log != null)
          parts.putIfAbsent(
              commit.source(),
              new UnpublishedCommit.Part(
                  commit, numbers.applyAsLong(commit.source()), log.progress()));
      }
    return new UnpublishedCommit(topicEntry, files, parts);
  }

  private void add(UnpublishedCommit commit) {
    commits.add(commit);
    isCut = !hasRoomAfter.test(commit);
  }

  /**
   * Returns the numbers for a new receipt, after an attempt to publish the commits. Each partition
   * is confirmed up to its first part that is not in its tables to stay.
   */
  public Map<String, Long> confirmed(
      BiPredicate<UnpublishedCommit, UnpublishedCommit.Part> isPublished) {
    Map<String, Long> numbers = new TreeMap<>();
    Set<String> stuck = new HashSet<>();
    long firstUnconfirmed = Long.MAX_VALUE;
    for (UnpublishedCommit commit : commits)
      for (UnpublishedCommit.Part part : commit.parts().values()) {
        if (!part.isConfirmedBy(receipt) && !isPublished.test(commit, part)) stuck.add(part.log());
        if (stuck.contains(part.log()))
          firstUnconfirmed = Math.min(firstUnconfirmed, Math.max(1, commit.topicEntry()));
        else if (!part.isConfirmedBy(receipt)) numbers.put(part.log(), part.number());
      }
    if (readThrough == null) return numbers;
    long through = Math.min(readThrough.getValue(), firstUnconfirmed - 1);
    numbers.put(readThrough.getKey(), through);
    // A stalled publisher may have overwritten the receipt of commits that have been pruned since.
    for (CommitLog log : logs.values()) {
      PublishProgress publishing = publishingOf(log.partition());
      if (log instanceof TopicLogMember
          && !isConfirmed(log)
          && !stuck.contains(publishing.logId())
          && publishing.lastDataEntry() <= publishing.base() + through)
        numbers.put(publishing.logId(), publishing.lastDataEntry());
    }
    return numbers;
  }
}
