package io.winnow.lake.change;

import io.winnow.format.stitch.MergeInputs;
import io.winnow.lake.origin.RowOrigins;
import io.winnow.lake.store.ObjectStore;
import java.util.BitSet;
import java.util.List;

/**
 * Whether a table keeps every record or only each key's current row, and what that means for
 * rewriting its files.
 */
public sealed interface TableMode {
  TableMode APPEND_ONLY = new AppendOnly();

  /**
   * Returns the origins to store in the footer of a merge's output, joined down to about a limit.
   */
  RowOrigins originsOf(MergeInputs merge, int limit);

  /** Whether a merge needs an output file. */
  boolean needsOutput(MergeInputs merge);

  /** Returns the rows of a file that are old versions of their keys. Any merge drops them. */
  BitSet replacedRows(ObjectStore.Item file);

  /** A table that keeps every record. Each file says which commits its rows came from. */
  record AppendOnly() implements TableMode {
    @Override
    public RowOrigins originsOf(MergeInputs merge, int limit) {
      return RowOrigins.of(merge, limit);
    }

    /**
     * Even a file without rows is needed, because its origins show that the rows were deleted on
     * purpose.
     */
    @Override
    public boolean needsOutput(MergeInputs merge) {
      return true;
    }

    @Override
    public BitSet replacedRows(ObjectStore.Item file) {
      return new BitSet();
    }
  }

  /**
   * A table that holds each key's current row. Its files lose rows all the time, so they cannot be
   * compared with the commit logs, and its commits cannot be rewound.
   *
   * @param key the dotted names of the key's columns
   */
  record Keyed(List<String> key, RowDeletes deletes) implements TableMode {
    @Override
    public RowOrigins originsOf(MergeInputs merge, int limit) {
      return RowOrigins.unknown(merge.rows());
    }

    @Override
    public boolean needsOutput(MergeInputs merge) {
      return merge.rows() > 0;
    }

    @Override
    public BitSet replacedRows(ObjectStore.Item file) {
      return deletes.deletedRows(file);
    }
  }
}
