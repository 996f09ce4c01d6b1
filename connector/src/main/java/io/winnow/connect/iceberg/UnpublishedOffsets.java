package io.winnow.connect.iceberg;

import static java.util.Objects.requireNonNull;

import io.winnow.connect.table.Visibility;
import io.winnow.lake.commit.PartitionProgress;
import io.winnow.lake.commit.PublishProgress;
import io.winnow.lake.commit.PublishReceipt;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Tracks a partition's commits that are not known to be in their Iceberg tables. Thread-safe. */
final class UnpublishedOffsets implements Visibility {
  /**
   * The offset that the tables reach once an entry is published, and when that entry was committed.
   */
  private record Waiting(long offset, long since) {}

  private final Supplier<PublishReceipt> receipts;
  private final NavigableMap<Long, Waiting> byEntry = new TreeMap<>();
  private final int maxCommits;
  private final int partition;
  private @Nullable PublishProgress known;

  UnpublishedOffsets(int partition, Supplier<PublishReceipt> receipts, int maxCommits) {
    this.partition = partition;
    this.receipts = receipts;
    this.maxCommits = maxCommits;
  }

  /** Called with the progress after the takeover, and after each commit. */
  synchronized void reached(PartitionProgress progress, long now) {
    PublishProgress publishing = requireNonNull(progress.publishing());
    if (known == null || known.publishedOffset() < 0) known = publishing;
    byEntry.merge(
        publishing.lastDataEntry(),
        new Waiting(progress.nextOffset(), now),
        (old, fresh) -> new Waiting(fresh.offset, old.since));
  }

  private @Nullable PublishProgress current() {
    if (known == null) return null;
    long through = receipts.get().publishedEntry(known);
    NavigableMap<Long, Waiting> done = byEntry.headMap(through, true);
    if (!done.isEmpty() || through > known.publishedEntry())
      known =
          known.withPublished(
              through,
              done.isEmpty() ? known.publishedOffset() : done.lastEntry().getValue().offset);
    done.clear();
    return known;
  }

  /**
   * Returns the progress for a commit whose files start at an offset, updated with what is known to
   * be published.
   */
  synchronized PartitionProgress recordedIn(PartitionProgress progress, long firstOffset) {
    PublishProgress now = requireNonNull(current());
    return progress.withPublishing(
        requireNonNull(progress.publishing())
            .withPublished(
                now.publishedEntry(),
                now.publishedOffset() < 0 ? firstOffset : now.publishedOffset()));
  }

  @Override
  public synchronized long offset(long durable) {
    PublishProgress now = current();
    return now == null ? -1 : now.publishedOffset();
  }

  /** Returns the number of unpublished commits. Those from before the takeover count as one. */
  synchronized int count() {
    return current() == null ? 0 : byEntry.size();
  }

  /**
   * While an update waits for a row, the other partitions must go on, because one of them has that
   * row.
   */
  @Override
  public boolean isBacklogged() {
    Set<Integer> waiting = receipts.get().waiting();
    return count() >= maxCommits && (waiting.isEmpty() || waiting.contains(partition));
  }

  @Override
  public synchronized long since() {
    return count() == 0 ? Long.MAX_VALUE : byEntry.firstEntry().getValue().since;
  }
}
