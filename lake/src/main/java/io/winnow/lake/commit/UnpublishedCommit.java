package io.winnow.lake.commit;

import static java.util.Objects.requireNonNull;

import io.winnow.lake.origin.Origin;
import io.winnow.lake.origin.Partition;
import java.util.List;
import java.util.Map;

/**
 * A commit with files that may not be in their tables yet.
 *
 * @param topicEntry its number in the topic's log, or 0 if it is in a partition's own log
 * @param parts one for each partition that has rows or changes in the files
 */
public record UnpublishedCommit(
    long topicEntry, List<LoggedFile> files, Map<Partition, UnpublishedCommit.Part> parts) {
  /**
   * One partition's part in a commit.
   *
   * @param number the commit's number, as {@link PublishProgress} counts them
   * @param now the partition's latest progress
   */
  public record Part(Origin.Commit commit, long number, PartitionProgress now) {
    public Partition partition() {
      return commit.source();
    }

    public String log() {
      return requireNonNull(now.publishing()).logId();
    }

    /** Whether the partition's offsets were reset after this commit. */
    public boolean isReset() {
      return !commit.generation().equals(now.generation());
    }

    /**
     * Whether the partition is closed so that this commit can be rewound, after a file was lost.
     */
    public boolean isBeingRewound() {
      RewindState rewinding = now.rewinding();
      return rewinding != null && rewinding.lost() != null && number >= rewinding.lost().entry();
    }

    public boolean isConfirmedBy(PublishReceipt receipt) {
      return number <= receipt.publishedEntry(requireNonNull(now.publishing()));
    }
  }

  /** Returns the parts that have rows or changes in some of the commit's files. */
  public List<Part> partsIn(List<LoggedFile> some) {
    return some.stream()
        .flatMap(file -> file.commits().stream())
        .map(Origin.Commit::source)
        .distinct()
        .sorted()
        .map(partition -> requireNonNull(parts.get(partition)))
        .toList();
  }
}
