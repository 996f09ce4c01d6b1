package io.winnow.format.page;

import org.apache.parquet.format.ColumnMetaData;
import org.apache.parquet.format.OffsetIndex;
import org.jspecify.annotations.Nullable;

/**
 * What describes a column chunk. Offsets in {@code meta} and {@code offsets} count from the chunk's
 * first byte, so that it can be placed anywhere.
 *
 * @param columnIndex serialized
 * @param bloom serialized, with its header
 */
public record Chunk(
    ColumnMetaData meta,
    byte @Nullable [] columnIndex,
    @Nullable OffsetIndex offsets,
    byte @Nullable [] bloom) {
  /** Changes the offsets in place. */
  public void shift(long by) {
    meta.setData_page_offset(meta.data_page_offset + by);
    if (meta.isSetDictionary_page_offset())
      meta.setDictionary_page_offset(meta.dictionary_page_offset + by);
    if (offsets != null) offsets.page_locations.forEach(page -> page.setOffset(page.offset + by));
  }
}
