package io.winnow.lake.store;

import java.util.ArrayDeque;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/**
 * A {@link NumberedLog} that many writers append to in turn. Thread-safe, and it takes no lock.
 *
 * <p>Pruning frees old numbers. A stalled writer, or a late copy of a retried request, can then
 * create an entry that is not part of the log. A listing exposes that, but costs as much as twelve
 * reads. So this class relies on an <i>anchor</i> where it can: an entry that it has written
 * itself, with a request that was sent only once. Entries are pruned oldest first, and nobody can
 * create the anchor again. So while it exists, no later number has been freed, and all later
 * entries are real. Another writer's entry cannot serve as the anchor, because a copy of it may
 * still be on its way.
 */
public final class SharedNumberedLog {
  private final ObjectStore store;
  private final String folder;

  /** Only the pruning thread uses this. */
  private final Deque<Long> listedForPruning = new ArrayDeque<>();

  private volatile NumberedLog.@Nullable Entry anchor;

  /** How far the log had grown at the last search, which is where the next search starts. */
  private volatile long lastGrowth;

  public SharedNumberedLog(ObjectStore store, String folder) {
    this.store = store;
    this.folder = folder;
  }

  /** Returns the plain log. Each call gets its own, because that class is not thread-safe. */
  public NumberedLog entries() {
    return new NumberedLog(store, folder);
  }

  /**
   * Returns an entry that was the newest at some moment during this call.
   *
   * @param seen an entry that this method has returned before, or null
   */
  public NumberedLog.@Nullable Entry newest(NumberedLog.@Nullable Entry seen) {
    NumberedLog log = entries();
    NumberedLog.Entry own = anchor;
    if (own != null) {
      NumberedLog.Entry from = seen != null && seen.number() > own.number() ? seen : own;
      long last = lastNumberFrom(from.number());
      NumberedLog.Entry found = last == from.number() ? from : log.get(last);
      if (found != null && exists(own)) return found;
      anchor = null;
    }
    NumberedLog.Entry later = log.newestAfter(seen == null ? 0 : seen.number() - 1);
    return later != null || seen == null ? later : log.newest();
  }

  private boolean exists(NumberedLog.Entry entry) {
    return entry.equals(entries().get(entry.number()));
  }

  /**
   * Searches outwards from a guess, since tasks that take turns find about the same growth each
   * time.
   */
  private long lastNumberFrom(long known) {
    NumberedLog log = entries();
    long present = known;
    long absent = known + lastGrowth;
    long step = 1;
    if (absent == known || log.has(absent)) {
      for (present = absent; log.has(present + step); step *= 2) present += step;
      absent = present + step;
    } else {
      for (; absent - step > known && !log.has(absent - step); step *= 2) absent -= step;
      present = Math.max(known, absent - step);
    }
    while (absent - present > 1) {
      long middle = (present + absent) / 2;
      if (log.has(middle)) present = middle;
      else absent = middle;
    }
    lastGrowth = present - known;
    return present;
  }

  /**
   * Creates the entry after one that {@link #newest} returned, and returns true if it is part of
   * the log. After false, only the log's newest entry can tell whether it took effect.
   */
  public boolean append(NumberedLog.Entry entry) {
    NumberedLog log = entries();
    NumberedLog.Entry own = anchor;
    long retriesBefore = store.retryCount();
    if (!log.create(entry.number(), entry.text())) return false;
    boolean wasSentOnce = store.retryCount() == retriesBefore;
    boolean isAnchored = own != null && own.number() < entry.number() && exists(own);
    if (!isAnchored && log.newestNumberAfter(entry.number()) > 0) return false;
    if (wasSentOnce) anchor = entry;
    return true;
  }

  /**
   * Deletes some of the oldest entries below a number. Any number of programs may prune at once,
   * because each deletes an entry only after all older ones are gone.
   */
  public void pruneBefore(long number, long most) {
    if (listedForPruning.isEmpty()) listedForPruning.addAll(entries().numbers());
    for (long i = 0;
        i < most && !listedForPruning.isEmpty() && listedForPruning.getFirst() < number;
        i++) {
      entries().prune(listedForPruning.getFirst());
      listedForPruning.removeFirst();
    }
  }
}
