package io.winnow.format.page;

import java.util.List;
import org.apache.parquet.column.values.bloomfilter.BlockSplitBloomFilter;
import org.apache.parquet.format.Encoding;
import org.jspecify.annotations.Nullable;

/** Writes a range of one column's values in one of Parquet's encodings. */
sealed interface ValueEncoder permits NumberEncoder, ByteStringEncoder {
  /** A dictionary takes a page of its own, and a codec finds a few repeats as cheaply. */
  int LEAST_SAVED_BYTES = 512;

  /** The encodings worth trying for these values, the plainest first. */
  List<Encoding> candidates();

  /** Whether a dictionary beats plain values, judged without compressing either. */
  boolean wantsDictionary(Codec codec);

  int dictionarySize();

  void writeDictionary(Bytes out);

  /** Each value's index in the dictionary. */
  int[] ids();

  /** Any encoding but the dictionary's. */
  void write(Encoding encoding, int from, int to, Bytes out);

  /** The index up to which the values from {@code from} take about this many bytes, unencoded. */
  int fill(int from, int bytes);

  /** Null where the order is undefined: no values, or a NaN among them. */
  @Nullable Bounds bounds(int from, int to);

  void addTo(BlockSplitBloomFilter filter);
}
