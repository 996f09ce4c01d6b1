package io.winnow.lake.commit;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.winnow.format.file.ColumnSummary;
import io.winnow.lake.origin.Range;
import io.winnow.lake.store.PendingFile;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One data file of a commit, with the facts that other programs need without opening it.
 *
 * @param table the name of the table's folder
 * @param folder the file's folder beneath the table's, which may be empty
 * @param siblings the files of keys and headers that belong to it
 * @param content null if the log entry did not record it
 * @param iceberg null in a table of folders
 */
public record CommittedFile(
    @JsonProperty("table") String table,
    @JsonProperty("folder") String folder,
    @JsonProperty("data") PendingFile data,
    @JsonProperty("siblings") @JsonSetter(contentNulls = Nulls.FAIL) List<PendingFile> siblings,
    @JsonProperty("content") @JsonSetter(nulls = Nulls.SET) CommittedFile.@Nullable Content content,
    @JsonProperty("iceberg") @JsonSetter(nulls = Nulls.SET)
        CommittedFile.@Nullable ForIceberg iceberg) {
  /**
   * The statistics in {@link ForIceberg#file}. They can be dropped, because the file's footer has
   * them too.
   */
  static final List<String> STATISTICS =
      List.of(
          "value-counts", "null-value-counts", "nan-value-counts", "lower-bounds", "upper-bounds");

  /**
   * The file as its Iceberg table will list it.
   *
   * @param uuid the UUID of the table whose field ids the file uses
   * @param file the data file in the JSON of Iceberg's REST API
   */
  public record ForIceberg(
      @JsonProperty("identifier") String identifier,
      @JsonProperty("uuid") String uuid,
      @JsonProperty("file") JsonNode file) {}

  /**
   * A summary of the file's rows.
   *
   * @param times the earliest and latest record time, in epoch milliseconds
   * @param folderEnd the end of the period that the file's folder covers; null unless it is a time
   *     folder
   */
  public record Content(
      @JsonProperty("rows") long rows,
      @JsonProperty("offsets") Range offsets,
      @JsonProperty("times") Range times,
      @JsonProperty("partition") List<PartitionValue> partition,
      @JsonProperty("columns") @JsonSetter(nulls = Nulls.AS_EMPTY) List<ColumnSummary> columns,
      @JsonProperty("folderEnd") @JsonSetter(nulls = Nulls.SET) @Nullable Long folderEnd) {}

  /** One of the values that chose the file's folder, as text, with the name of its type. */
  public record PartitionValue(
      @JsonProperty("name") String name,
      @JsonProperty("type") String type,
      @JsonProperty("value") @JsonSetter(nulls = Nulls.SET) @Nullable String value) {}

  /** Returns the uploads that must be completed, starting with the data file. */
  public List<PendingFile> uploads() {
    return Stream.concat(Stream.of(data), siblings.stream())
        .filter(file -> !file.wasPutWhole())
        .toList();
  }

  public CommittedFile withColumns(List<ColumnSummary> columns) {
    return content == null
        ? this
        : new CommittedFile(
            table,
            folder,
            data,
            siblings,
            new Content(
                content.rows,
                content.offsets,
                content.times,
                content.partition,
                columns,
                content.folderEnd),
            iceberg);
  }

  public CommittedFile withIcebergEntry(ForIceberg listed) {
    return new CommittedFile(table, folder, data, siblings, content, listed);
  }

  /** Returns the number of columns for which this description has statistics. */
  public int columnsWithStatistics() {
    return iceberg != null
        ? iceberg.file.at("/value-counts/keys").size()
        : content == null ? 0 : content.columns.size();
  }

  public CommittedFile withoutStatistics() {
    return (iceberg == null
            ? this
            : withIcebergEntry(
                new ForIceberg(
                    iceberg.identifier,
                    iceberg.uuid,
                    iceberg.file.<ObjectNode>deepCopy().remove(STATISTICS))))
        .withColumns(List.of());
  }

  /**
   * Returns the file with its keys as a log stores them. An Iceberg table's data can be anywhere in
   * the bucket. Such a key has a leading slash, and is relative to the bucket's root.
   */
  CommittedFile relativeTo(String topicsDir) {
    return withKeys(
        key -> key.startsWith(topicsDir) ? key.substring(topicsDir.length()) : "/" + key);
  }

  CommittedFile resolvedIn(String topicsDir) {
    return withKeys(key -> key.startsWith("/") ? key.substring(1) : topicsDir + key);
  }

  private CommittedFile withKeys(UnaryOperator<String> change) {
    return new CommittedFile(
        table,
        folder,
        data.withKey(change),
        siblings.stream().map(file -> file.withKey(change)).toList(),
        content,
        iceberg);
  }
}
