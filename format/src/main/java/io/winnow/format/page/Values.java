package io.winnow.format.page;

/** The non-null values of one column, in order. */
public sealed interface Values permits Numbers, ByteStrings {
  int size();

  /** Forgets the values from this index on. */
  void truncate(int size);

  long retainedBytes();

  /** Appends one value of a column of the same kind. */
  default void addFrom(Values other, int index) {
    if (this instanceof Numbers numbers) numbers.add(((Numbers) other).get(index));
    else {
      ByteStrings strings = (ByteStrings) other;
      int entry = strings.entry(index);
      ((ByteStrings) this).add(strings.heap(), strings.start(entry), strings.length(entry));
    }
  }

  static Values of(Leaf leaf) {
    return leaf.isBinary() ? new ByteStrings() : new Numbers();
  }
}
