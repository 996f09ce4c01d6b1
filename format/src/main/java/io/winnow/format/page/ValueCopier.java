package io.winnow.format.page;

/**
 * Appends values of one column to another of the same kind. A text that has come twice is not
 * looked up again.
 */
public final class ValueCopier {
  private static final int SEEN_ONCE = -1;

  private final Values from;
  private final Values to;

  /** By the source's entries: 0 at first, and at last the target's entry plus one. */
  private final int[] entries;

  /** The source does not change from now on. */
  public ValueCopier(Values from, Values to) {
    this.from = from;
    this.to = to;
    entries = new int[from instanceof ByteStrings strings ? strings.entries() : 0];
  }

  public void copy(int index, int count) {
    if (from instanceof Numbers numbers) ((Numbers) to).addAll(numbers, index, count);
    else for (int i = index; i < index + count; i++) copy(i);
  }

  public void copy(int index) {
    if (!(from instanceof ByteStrings source)) {
      to.addFrom(from, index);
      return;
    }
    ByteStrings target = (ByteStrings) to;
    int entry = source.entry(index);
    if (entries[entry] > 0) {
      target.repeat(entries[entry] - 1);
      return;
    }
    // The target judges its dictionary by the entries that it has found again, so it must see the
    // second time too.
    target.addFrom(source, index);
    entries[entry] = entries[entry] == SEEN_ONCE ? target.entry(target.size() - 1) + 1 : SEEN_ONCE;
  }
}
