package io.winnow.lake.store;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Arrays;
import java.util.List;
import java.util.regex.Pattern;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/** Numbered documents that never change. Whoever creates number n + 1 has fenced all others. */
public final class NumberedLog {
  public record Entry(long number, String text) {}

  private static final Pattern NAME = Pattern.compile("\\d{20}\\.json");
  private final ObjectStore store;
  private final String folder;
  private final long kept;

  /** Besides the newest entry, at least {@code kept} older ones stay. */
  public NumberedLog(ObjectStore store, String folder, long kept) {
    this.store = store;
    this.folder = folder;
    this.kept = kept;
  }

  public String url(long number) {
    return store.url(key(number));
  }

  private String key(long number) {
    return folder + StringUtils.leftPad(Long.toString(number), 20, '0') + ".json";
  }

  private List<Long> numbers() {
    return store.list(folder).stream()
        .map(item -> item.key().substring(folder.length()))
        .filter(NAME.asMatchPredicate())
        .map(name -> Long.parseLong(name.substring(0, 20)))
        .toList();
  }

  /** The newest number, or 0. */
  public long last() {
    return numbers().stream().mapToLong(n -> n).max().orElse(0);
  }

  public @Nullable Entry newest() {
    for (long number = last(); number > 0; ) {
      byte[] bytes = store.get(key(number));
      // Between the listing and the read, the entry may have been pruned and a stale one put there.
      long again = last();
      if (bytes != null && again == number) return new Entry(number, new String(bytes, UTF_8));
      number = again;
    }
    return null;
  }

  /**
   * Returns whether the text, which must hold a nonce, is now the newest entry. After false, the
   * entry either never counted or has been carried out by a successor.
   */
  public boolean append(long number, String text) {
    byte[] bytes = text.getBytes(UTF_8);
    // A try whose answer was lost may have landed, and then its repeat is refused.
    if (!store.create(key(number), bytes) && !Arrays.equals(bytes, store.get(key(number))))
      return false;
    // Pruning frees old numbers, so a stalled writer can win one that no longer counts.
    List<Long> numbers = numbers();
    if (numbers.stream().anyMatch(n -> n > number)) return false;
    numbers.stream().filter(n -> number - n > kept).forEach(n -> store.delete(key(n)));
    return true;
  }
}
