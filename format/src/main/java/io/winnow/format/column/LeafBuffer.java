package io.winnow.format.column;

import io.winnow.format.page.ByteStrings;
import io.winnow.format.page.Numbers;
import io.winnow.format.page.Values;

/** A column's values. Whoever adds one also marks its slot. */
public final class LeafBuffer extends Buffer {
  private final Values values;

  public LeafBuffer(Values values) {
    this.values = values;
  }

  public Values values() {
    return values;
  }

  public void add(int slot, long value) {
    mark(slot);
    ((Numbers) values).add(value);
  }

  public void add(int slot, byte[] bytes) {
    add(slot, bytes, 0, bytes.length);
  }

  /** Returns false if the column is known to hold these bytes already. */
  public boolean add(int slot, byte[] bytes, int from, int length) {
    mark(slot);
    return ((ByteStrings) values).add(bytes, from, length);
  }

  @Override
  public void truncate(int slots) {
    super.truncate(slots);
    values.truncate(count);
  }

  @Override
  public long retainedBytes() {
    return super.retainedBytes() + values.retainedBytes();
  }
}
