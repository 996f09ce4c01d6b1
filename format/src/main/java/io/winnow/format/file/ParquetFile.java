package io.winnow.format.file;

import com.fasterxml.jackson.databind.JsonNode;
import io.winnow.format.Documents;
import io.winnow.format.FormatException;
import io.winnow.format.layout.FileSchema;
import io.winnow.format.layout.ForeignTypes;
import io.winnow.format.layout.LayoutJson;
import io.winnow.format.page.Bytes;
import io.winnow.format.page.Leaf;
import io.winnow.format.page.Node;
import io.winnow.format.page.Thrift;
import io.winnow.format.schema.Field;
import io.winnow.format.schema.Struct;
import io.winnow.format.schema.TypeJson;
import java.io.ByteArrayInputStream;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import org.apache.parquet.format.ColumnChunk;
import org.apache.parquet.format.ColumnMetaData;
import org.apache.parquet.format.FileMetaData;
import org.apache.parquet.format.OffsetIndex;
import org.apache.parquet.format.RowGroup;
import org.apache.parquet.format.Util;
import org.jspecify.annotations.Nullable;

/** A Parquet file from any writer: its footer, and ranged access to what the footer points at. */
public final class ParquetFile {
  private static final int TAIL_GUESS = 16 << 10;

  /** This much of what lies before the footer is kept, if it came with the footer. */
  private static final int KEPT_BEFORE_FOOTER = 4 << 10;

  private final Source source;
  private final byte[] beforeFooter;
  private final long footerStart;
  private final FileMetaData footer;
  private Node physical;
  private final Map<String, String> entries = new TreeMap<>();
  private final JsonNode layout;
  private @Nullable Struct type;

  public ParquetFile(Source source) {
    this.source = source;
    long size = source.size();
    int guess = (int) Math.min(size, TAIL_GUESS);
    byte[] tail = size < 12 ? new byte[12] : source.read(size - guess, guess);
    int length = Bytes.intAt(tail, tail.length - 8);
    if (!Arrays.equals(tail, tail.length - 4, tail.length, FileAssembler.MAGIC, 0, 4)
        || length < 0
        || length > size - 12)
      throw new FormatException(
          source.name() + " is not a Parquet file, or is truncated or encrypted");
    byte[] encoded =
        length + 8 <= guess
            ? Arrays.copyOfRange(tail, guess - 8 - length, guess - 8)
            : source.read(size - 8 - length, length);
    footerStart = size - 8 - length;
    int end = Math.max(0, guess - 8 - length);
    beforeFooter = Arrays.copyOfRange(tail, Math.max(0, end - KEPT_BEFORE_FOOTER), end);
    // No list in a footer can have more items than the footer has bytes.
    footer =
        FormatException.guard(
            source.name(),
            () -> Thrift.read(encoded, in -> Util.readFileMetaData(in, Math.max(1, length))));
    physical = FormatException.guard(source.name(), () -> Node.parse(footer.schema));
    if (footer.isSetKey_value_metadata())
      footer.key_value_metadata.forEach(
          entry -> entries.put(entry.key, Objects.toString(entry.value, "")));
    layout = FormatException.guard(source.name(), () -> document(FileSchema.LAYOUT));
    checkCounts();
  }

  /** Checks that the row and value counts agree, because readers size their buffers by them. */
  private void checkCounts() {
    long rows = 0;
    boolean agree = true;
    for (RowGroup group : footer.row_groups) {
      rows += group.num_rows;
      agree &= group.num_rows >= 0;
      for (ColumnChunk chunk : group.columns) {
        if (!chunk.isSetMeta_data())
          throw new FormatException("a column has no metadata: it is encrypted or damaged")
              .in(source.name());
        agree &= chunk.meta_data.num_values >= group.num_rows;
      }
    }
    // Some writers leave the file's own count at 0.
    if (footer.num_rows == 0 && !fromWinnow()) footer.setNum_rows(rows);
    if (!agree || rows != footer.num_rows)
      throw new FormatException("its counts of rows and values do not agree").in(source.name());
  }

  /** Reads bytes of the file. Those that lie just before the footer need no request. */
  public byte[] read(long offset, int length) {
    long start = offset - (footerStart - beforeFooter.length);
    return start >= 0 && length >= 0 && start <= beforeFooter.length - length
        ? Arrays.copyOfRange(beforeFooter, (int) start, (int) start + length)
        : source.read(offset, length);
  }

  public Source source() {
    return source;
  }

  public FileMetaData footer() {
    return footer;
  }

  public Node physical() {
    return physical;
  }

  public Map<String, String> entries() {
    return entries;
  }

  public boolean fromWinnow() {
    return entries.containsKey(FileSchema.SCHEMA);
  }

  /** A footer entry that is a JSON document; an empty object if there is none. */
  public JsonNode document(String name) {
    return entries.containsKey(name)
        ? Documents.read(name, entries.get(name))
        : Documents.JSON.createObjectNode();
  }

  /** The logical schema with its sidecars. */
  public Struct type() {
    if (type == null) {
      String stored = entries.get(FileSchema.SCHEMA);
      String name = source.name() + ": " + FileSchema.SCHEMA;
      type =
          Documents.interpret(
              name,
              () ->
                  stored == null
                      ? ForeignTypes.of(physical)
                      : LayoutJson.apply(
                          (Struct)
                              TypeJson.read(
                                  Documents.read(name, Documents.decompress(name, stored))
                                      .path("type")),
                          layout));
    }
    return type;
  }

  /** Makes readers use this logical type, whose columns must be a subset of the file's. */
  public ParquetFile readAs(Struct other) {
    type = other;
    return this;
  }

  /**
   * Renames the file's columns, in memory only. The new columns must have the same order and
   * levels.
   */
  public void relabel(Node columns) {
    Map<List<String>, List<String>> paths = new HashMap<>();
    Iterator<Leaf> others = columns.leaves().iterator();
    physical.leaves().forEach(leaf -> paths.put(leaf.path(), others.next().path()));
    footer.row_groups.forEach(
        group ->
            group.columns.forEach(
                chunk ->
                    chunk.meta_data.setPath_in_schema(paths.get(chunk.meta_data.path_in_schema))));
    footer.setSchema(columns.flatten());
    physical = columns;
    type = null;
  }

  /** Adds or replaces one column, in memory only. There is one chunk for each row group. */
  public void putColumn(Node columns, Struct withColumn, List<InMemoryChunk> chunks) {
    for (int i = 0; i < chunks.size(); i++) {
      List<String> path = chunks.get(i).meta_data.path_in_schema;
      List<ColumnChunk> group = footer.row_groups.get(i).columns;
      group.removeIf(chunk -> chunk.meta_data.path_in_schema.equals(path));
      group.add(chunks.get(i));
    }
    footer.setSchema(columns.flatten());
    physical = columns;
    type = withColumn;
  }

  public boolean hasFieldIds() {
    return physical.children().stream().anyMatch(column -> column.element().isSetField_id());
  }

  public boolean covers(List<Field> map, String key, int rowGroup) {
    return LayoutJson.covers(layout, map, key, rowGroup);
  }

  /** A row group's chunks by path. A column of the schema may have none. */
  public Map<List<String>, ColumnChunk> chunks(int rowGroup) {
    Map<List<String>, ColumnChunk> chunks = new LinkedHashMap<>();
    footer
        .row_groups
        .get(rowGroup)
        .columns
        .forEach(chunk -> chunks.put(chunk.meta_data.path_in_schema, chunk));
    return chunks;
  }

  public static long start(ColumnMetaData meta) {
    return meta.dictionary_page_offset > 0 && meta.dictionary_page_offset < meta.data_page_offset
        ? meta.dictionary_page_offset
        : meta.data_page_offset;
  }

  public static @Nullable OffsetIndex offsets(Source from, ColumnChunk chunk) {
    return chunk.isSetOffset_index_offset()
        ? Thrift.read(
            from.read(chunk.offset_index_offset, chunk.offset_index_length), Util::readOffsetIndex)
        : null;
  }

  public static byte @Nullable [] columnIndex(Source from, ColumnChunk chunk) {
    return chunk.isSetColumn_index_offset()
        ? from.read(chunk.column_index_offset, chunk.column_index_length)
        : null;
  }

  public static byte[] pages(Source from, ColumnChunk chunk) {
    if (chunk instanceof InMemoryChunk made) return made.pages;
    return from.read(
        start(chunk.meta_data), Math.toIntExact(chunk.meta_data.total_compressed_size));
  }

  public static byte @Nullable [] bloom(Source from, ColumnMetaData meta) {
    if (!meta.isSetBloom_filter_offset()) return null;
    if (meta.isSetBloom_filter_length())
      return from.read(meta.bloom_filter_offset, meta.bloom_filter_length);
    byte[] head = from.read(meta.bloom_filter_offset, 40);
    ByteArrayInputStream in = new ByteArrayInputStream(head);
    int bits = Thrift.read(in, Util::readBloomFilterHeader).numBytes;
    return from.read(meta.bloom_filter_offset, head.length - in.available() + bits);
  }
}
