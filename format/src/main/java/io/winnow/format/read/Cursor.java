package io.winnow.format.read;

import io.winnow.format.file.ParquetFile;
import io.winnow.format.file.Source;
import io.winnow.format.page.ChunkDecoder;
import io.winnow.format.page.Leaf;
import io.winnow.format.page.Levels;
import io.winnow.format.page.Values;
import java.util.BitSet;
import java.util.List;
import org.apache.parquet.format.ColumnChunk;
import org.apache.parquet.format.OffsetIndex;
import org.apache.parquet.format.PageLocation;
import org.jspecify.annotations.Nullable;

/** Steps through the wanted rows of one column of a row group. */
final class Cursor {
  private final Leaf leaf;
  private final Levels levels = new Levels();
  private final Values values;
  // The rows of the pages that were read.
  private final BitSet loaded = new BitSet();
  private int row;
  private int run;
  private int offset;
  private int value;

  /** Reads only the pages that hold wanted rows. A column without a chunk is all null. */
  Cursor(
      Source file,
      Leaf leaf,
      @Nullable ColumnChunk chunk,
      int rows,
      BitSet wanted,
      boolean levelsOnly) {
    this.leaf = leaf;
    values = Values.of(leaf);
    OffsetIndex index =
        chunk == null || wanted.cardinality() == rows ? null : ParquetFile.offsets(file, chunk);
    if (chunk == null) {
      levels.add(0, 0, rows);
    } else {
      ChunkDecoder decoder =
          new ChunkDecoder(leaf, chunk.meta_data, levels, levelsOnly ? null : values);
      if (index == null) decoder.decode(ParquetFile.pages(file, chunk));
      else
        readPages(
            file, ParquetFile.start(chunk.meta_data), index.page_locations, rows, wanted, decoder);
    }
    if (index == null) loaded.set(0, rows);
    row = loaded.nextSetBit(0);
  }

  private void readPages(
      Source file,
      long start,
      List<PageLocation> pages,
      int rows,
      BitSet wanted,
      ChunkDecoder decoder) {
    // The dictionary, if any, lies before the first page. Neighbouring pages are one read.
    long from = start;
    long to = pages.get(0).offset;
    for (int i = 0; i < pages.size(); i++) {
      PageLocation page = pages.get(i);
      int end = i + 1 < pages.size() ? (int) pages.get(i + 1).first_row_index : rows;
      int next = wanted.nextSetBit((int) page.first_row_index);
      if (next < 0 || next >= end) continue;
      loaded.set((int) page.first_row_index, end);
      if (page.offset != to) {
        if (to > from) decoder.decode(file.read(from, (int) (to - from)));
        from = page.offset;
      }
      to = page.offset + page.compressed_page_size;
    }
    decoder.decode(file.read(from, (int) (to - from)));
  }

  /** Moves to a row's start. The row before must have been read whole, or not at all. */
  void seek(int target) {
    for (; row < target; row = loaded.nextSetBit(row + 1)) passInstance(0);
    row = loaded.nextSetBit(target + 1);
  }

  int def() {
    return levels.def(run);
  }

  int rep() {
    return run < levels.runs() ? levels.rep(run) : 0;
  }

  Values values() {
    return values;
  }

  /** Passes one entry, and returns the index of its value if it has one. */
  int next() {
    int index = value;
    if (def() == leaf.maxDef()) value++;
    if (++offset == levels.count(run)) {
      run++;
      offset = 0;
    }
    return index;
  }

  /** Passes all entries of one instance of a group with this repetition level. */
  void passInstance(int groupRep) {
    do {
      next();
    } while (rep() > groupRep);
  }
}
