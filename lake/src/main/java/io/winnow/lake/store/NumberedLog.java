package io.winnow.lake.store;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.util.Arrays;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.math.NumberUtils;
import org.jspecify.annotations.Nullable;

/**
 * A series of numbered, immutable documents in a store. Creating number n + 1 is a conditional
 * write, so whoever succeeds has fenced all other writers. Only {@link #newest} lists the whole
 * log; other methods list from a known number. Not thread-safe.
 */
public final class NumberedLog {
  public record Entry(long number, String text) {}

  private static final Pattern NAME = Pattern.compile("\\d{20}\\.json");

  /**
   * Deleting one entry per write keeps pace. A few more let pruning catch up without delaying the
   * next write for long.
   */
  private static final int MAX_PRUNED_AT_ONCE = 4;

  private final ObjectStore store;
  private final String folder;

  /** The numbers that this object has seen or written, and has not pruned. */
  private final NavigableSet<Long> known = new TreeSet<>();

  /**
   * The entry that {@link #appendAfterOwn} wrote last. It is null if that request was retried,
   * since a copy of it could then still arrive.
   */
  private @Nullable Entry lastOwnEntry;

  public NumberedLog(ObjectStore store, String folder) {
    this.store = store;
    this.folder = folder;
  }

  public String url(long number) {
    return store.url(key(number));
  }

  private String key(long number) {
    return folder + StringUtils.leftPad(Long.toString(number), 20, '0') + ".json";
  }

  /** Returns the number in an entry's file name, or 0 if the name is not an entry's. */
  public static long numberOf(String name) {
    return NAME.matcher(name).matches() ? NumberUtils.toLong(name.substring(0, 20)) : 0;
  }

  /** Returns the newest number if it is above the given one, and otherwise 0. */
  public long newestNumberAfter(long number) {
    NavigableSet<Long> found = new TreeSet<>(Set.of(0L));
    store.list(
        folder,
        number <= 0 ? "" : key(number),
        item -> found.add(numberOf(item.key().substring(folder.length()))));
    known.addAll(found.tailSet(0L, false));
    return found.last();
  }

  public @Nullable Entry newest() {
    return newestAfter(0);
  }

  /** Returns the newest entry if its number is above the given one. */
  public @Nullable Entry newestAfter(long after) {
    for (long number = newestNumberAfter(after); number > 0; ) {
      Entry entry = get(number);
      // Between the listing and the read, the entry may have been pruned and a stalled writer may
      // have reused its number.
      long newer = newestNumberAfter(number);
      if (entry != null && newer == 0) return entry;
      number = newer > 0 ? newer : newestNumberAfter(after);
    }
    return null;
  }

  /**
   * Returns the entry at a number. If that number was once pruned, the entry may be one that a
   * stalled writer put there later.
   */
  public @Nullable Entry get(long number) {
    byte[] bytes = store.get(key(number));
    return bytes == null ? null : new Entry(number, new String(bytes, UTF_8));
  }

  /** Whether a number has an entry. This costs a twelfth of a listing. */
  public boolean has(long number) {
    return store.head(key(number)) != null;
  }

  /**
   * Creates an entry, and returns whether it is now the newest. The text must contain a nonce.
   * After false, the entry either never took effect or a successor has already acted on it.
   */
  public boolean append(long number, String text) {
    // Pruning frees old numbers, so a stalled writer can create one that is no longer the end of
    // the log.
    return create(number, text) && newestNumberAfter(number) == 0;
  }

  /**
   * Like {@link #append}, but usually confirms the entry with a read instead of a listing, which is
   * cheaper. It is only valid for a log that is pruned with {@link #pruneBefore}. That deletes the
   * oldest entries first, so if this writer's previous entry still exists, no later number has ever
   * been freed.
   */
  public boolean appendAfterOwn(long number, String text) {
    Entry last = lastOwnEntry;
    lastOwnEntry = null;
    long repeatedBefore = store.retryCount();
    if (!create(number, text)) return false;
    boolean wasSentOnce = store.retryCount() == repeatedBefore;
    if ((last == null || !last.equals(get(last.number))) && newestNumberAfter(number) > 0)
      return false;
    if (wasSentOnce) lastOwnEntry = new Entry(number, text);
    return true;
  }

  /**
   * Creates an entry without checking that it is the newest. Use it only for an entry that nothing
   * depends on.
   */
  public boolean create(long number, String text) {
    byte[] bytes = text.getBytes(UTF_8);
    // If the answer to our first try was lost, that try may have succeeded, and the store then
    // refuses the retry.
    if (!store.create(key(number), bytes) && !Arrays.equals(bytes, store.get(key(number))))
      return false;
    known.add(number);
    return true;
  }

  /** Deletes an old entry, whether or not this object has seen it. */
  public void prune(long number) {
    known.remove(number);
    if (number > 0) store.delete(key(number));
  }

  /** Overwrites an entry. The new text must mean the same to every reader of the log. */
  public void overwrite(long number, String text) {
    store.put(key(number), text.getBytes(UTF_8));
  }

  /** Lists the numbers that exist now. */
  public NavigableSet<Long> numbers() {
    known.clear();
    newestNumberAfter(0);
    return new TreeSet<>(known);
  }

  /** Deletes a few of the oldest entries below a number. */
  public void pruneBefore(long number) {
    for (int i = 0; i < MAX_PRUNED_AT_ONCE && !known.isEmpty() && known.first() < number; i++)
      store.delete(key(requireNonNull(known.pollFirst())));
  }
}
