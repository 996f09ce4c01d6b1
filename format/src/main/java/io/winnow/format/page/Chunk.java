package io.winnow.format.page;

import java.util.List;
import org.apache.parquet.format.BoundaryOrder;
import org.apache.parquet.format.ColumnIndex;
import org.apache.parquet.format.ColumnMetaData;
import org.apache.parquet.format.OffsetIndex;
import org.apache.parquet.format.Statistics;
import org.apache.parquet.format.Util;
import org.jspecify.annotations.Nullable;

/**
 * What describes a column chunk. Offsets in {@code meta} and {@code offsets} count from the chunk's
 * first byte, so that it can be placed anywhere.
 *
 * @param columnIndex serialized; a chunk of one page may leave it to its statistics
 * @param bloom serialized, with its header
 */
public record Chunk(
    ColumnMetaData meta,
    byte @Nullable [] columnIndex,
    @Nullable OffsetIndex offsets,
    byte @Nullable [] bloom) {
  /** Serialized; null if the chunk has no bounds. */
  public byte @Nullable [] columnIndexToWrite() {
    Statistics all = meta.statistics;
    if (columnIndex != null
        || offsets == null
        || offsets.page_locations.size() != 1
        || all == null
        || !all.isSetMin_value()
        || !all.isSetMax_value()
        || !all.isSetNull_count()) return columnIndex;
    return Thrift.bytes(
        new ColumnIndex(
                List.of(false),
                List.of(all.min_value),
                List.of(all.max_value),
                BoundaryOrder.ASCENDING)
            .setNull_counts(List.of(all.null_count)),
        Util::writeColumnIndex);
  }

  /** Changes the offsets in place. */
  public void shift(long by) {
    meta.setData_page_offset(meta.data_page_offset + by);
    if (meta.isSetDictionary_page_offset())
      meta.setDictionary_page_offset(meta.dictionary_page_offset + by);
    if (offsets != null) offsets.page_locations.forEach(page -> page.setOffset(page.offset + by));
  }
}
