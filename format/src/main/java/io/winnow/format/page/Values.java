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
    else ((ByteStrings) this).add(((ByteStrings) other).get(index));
  }

  static Values of(Leaf leaf) {
    return leaf.isBinary() ? new ByteStrings() : new Numbers();
  }
}
