package io.winnow.format.page;

/** The non-null values of one column, in order. */
public sealed interface Values permits Numbers, ByteStrings {
  int size();

  /** Forgets the values from this index on. */
  void truncate(int size);

  long retainedBytes();

  static Values of(Leaf leaf) {
    return leaf.isBinary() ? new ByteStrings() : new Numbers();
  }
}
