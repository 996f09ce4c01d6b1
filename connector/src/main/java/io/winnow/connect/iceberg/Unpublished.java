package io.winnow.connect.iceberg;

import static java.util.Objects.requireNonNull;

import io.winnow.connect.table.Visibility;
import io.winnow.lake.commit.CommitLog;
import io.winnow.lake.commit.Progress;
import io.winnow.lake.commit.PublishProgress;
import io.winnow.lake.commit.Receipt;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A partition's commits that are not known to be in their Iceberg tables. Safe for several threads.
 */
public final class Unpublished implements Visibility {
  /** The offset that is in the tables once an entry is published, and when that entry was noted. */
  private record Waiting(long offset, long since) {}

  private final Supplier<Receipt> receipts;
  private final NavigableMap<Long, Waiting> byEntry = new TreeMap<>();
  private final int mostCommits;
  private final long overdueMillis;
  private long lookedAt;
  private @Nullable PublishProgress known;

  Unpublished(Supplier<Receipt> receipts, int mostCommits, long overdueMillis) {
    this.overdueMillis = overdueMillis;
    this.receipts = receipts;
    this.mostCommits = mostCommits;
  }

  @Override
  public void committed(CommitLog log, long now) {
    // A commit with uploads is published only once it is no longer the newest entry.
    log.supersede();
    recovered(log.progress(), now);
  }

  @Override
  public synchronized void recovered(Progress progress, long now) {
    PublishProgress publishing = requireNonNull(progress.publishing());
    if (known == null || known.offset() < 0) known = publishing;
    byEntry.merge(
        publishing.entry(),
        new Waiting(progress.next(), now),
        (old, fresh) -> new Waiting(fresh.offset, old.since));
  }

  private @Nullable PublishProgress current() {
    if (known == null) return null;
    long through = receipts.get().through(known);
    NavigableMap<Long, Waiting> done = byEntry.headMap(through, true);
    if (!done.isEmpty() || through > known.published())
      known =
          known.reached(
              through, done.isEmpty() ? known.offset() : done.lastEntry().getValue().offset);
    done.clear();
    return known;
  }

  @Override
  public synchronized Progress recordedIn(Progress progress, long firstOffset) {
    PublishProgress now = requireNonNull(current());
    return progress.withPublishing(
        requireNonNull(progress.publishing())
            .reached(now.published(), now.offset() < 0 ? firstOffset : now.offset()));
  }

  @Override
  public synchronized long offset(long durable) {
    PublishProgress now = current();
    return now == null ? -1 : now.offset();
  }

  /**
   * About how many commits wait. Of those from before a recovery, each is taken to have two
   * entries.
   */
  public synchronized long count() {
    PublishProgress now = current();
    return now == null || byEntry.isEmpty()
        ? 0
        : Math.max(byEntry.size(), (byEntry.lastKey() - now.published() + 1) / 2);
  }

  @Override
  public synchronized boolean isDueForLook(long now) {
    if (now - Math.max(since(), lookedAt) <= overdueMillis) return false;
    lookedAt = now;
    return true;
  }

  @Override
  public boolean isBacklogged() {
    return count() >= mostCommits;
  }

  @Override
  public synchronized long since() {
    return count() == 0 ? Long.MAX_VALUE : byEntry.firstEntry().getValue().since;
  }
}
