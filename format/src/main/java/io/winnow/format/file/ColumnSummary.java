package io.winnow.format.file;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import io.winnow.format.page.Leaf;
import io.winnow.format.page.Node;
import io.winnow.format.page.Order;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.parquet.format.ColumnMetaData;
import org.apache.parquet.format.FileMetaData;
import org.apache.parquet.format.Statistics;
import org.jspecify.annotations.Nullable;

/**
 * A column's null count and bounds over a whole file.
 *
 * @param min with {@code max}, in Parquet's plain encoding; null where the chunks have no bounds
 */
public record ColumnSummary(
    @JsonProperty("path") List<String> path,
    @JsonProperty("nulls") long nulls,
    @JsonProperty("min") @JsonSetter(nulls = Nulls.SET) byte @Nullable [] min,
    @JsonProperty("max") @JsonSetter(nulls = Nulls.SET) byte @Nullable [] max) {

  /**
   * As many as Iceberg keeps by default. A wide file has thousands, and each commit stores them.
   */
  private static final int MAX_COLUMNS = 100;

  /** The first columns of a file that Winnow wrote, of those outside lists and maps. */
  public static List<ColumnSummary> of(FileMetaData footer) {
    Map<List<String>, Leaf> leaves = new HashMap<>();
    Node.parse(footer.schema).leaves().stream()
        .filter(leaf -> leaf.maxRep() == 0)
        .limit(MAX_COLUMNS)
        .forEach(leaf -> leaves.put(leaf.path(), leaf));
    Map<List<String>, List<ColumnMetaData>> chunks =
        footer.row_groups.stream()
            .flatMap(group -> group.columns.stream())
            .map(chunk -> chunk.meta_data)
            .filter(chunk -> leaves.containsKey(chunk.path_in_schema))
            .collect(
                Collectors.groupingBy(
                    chunk -> chunk.path_in_schema, LinkedHashMap::new, Collectors.toList()));
    return chunks.entrySet().stream()
        .map(
            column ->
                of(requireNonNull(leaves.get(column.getKey())), column.getValue(), footer.num_rows))
        .toList();
  }

  private static ColumnSummary of(Leaf leaf, List<ColumnMetaData> chunks, long rows) {
    // A row group without a chunk is all null.
    long nulls =
        rows
            - chunks.stream()
                .mapToLong(chunk -> chunk.num_values - chunk.statistics.null_count)
                .sum();
    List<Statistics> filled =
        chunks.stream()
            .filter(chunk -> chunk.statistics.null_count < chunk.num_values)
            .map(chunk -> chunk.statistics)
            .toList();
    if (filled.isEmpty() || !filled.stream().allMatch(Statistics::isSetMin_value))
      return new ColumnSummary(leaf.path(), nulls, null, null);
    Order order = Order.of(leaf.element());
    return new ColumnSummary(
        leaf.path(),
        nulls,
        filled.stream().map(Statistics::getMin_value).min(order::compare).orElseThrow(),
        filled.stream().map(Statistics::getMax_value).max(order::compare).orElseThrow());
  }
}
