package io.winnow.lake.table;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.winnow.format.Documents;
import io.winnow.format.layout.LayoutJson;
import io.winnow.format.schema.MapLayout;
import io.winnow.format.schema.Struct;
import io.winnow.format.schema.TypeJson;
import io.winnow.format.schema.Types;
import io.winnow.format.schema.Widen;
import io.winnow.lake.commit.FileName;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.store.StoreException;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/**
 * All that a table has ever held: its merged schema with every sidecar, and its partition columns.
 *
 * @param partitions each list of names that its folders have had; empty for other than name=value
 * @param siblings whether files of keys or headers lie among its data files
 * @param iceberg null for a table of folders
 */
public record TableSchema(
    Struct type, List<List<String>> partitions, boolean siblings, @Nullable IcebergLink iceberg) {
  public static final TableSchema EMPTY = new TableSchema(Struct.EMPTY, List.of(), false, null);

  private static final int VERSION = 2;

  public TableSchema withType(Struct other) {
    return new TableSchema(other, partitions, siblings, iceberg);
  }

  public TableSchema withSiblings(boolean more) {
    return new TableSchema(type, partitions, siblings || more, iceberg);
  }

  public TableSchema withIceberg(IcebergLink link) {
    return new TableSchema(type, partitions, siblings, link);
  }

  /** Adds the partition names of a folder beneath the table. */
  public TableSchema withFolder(String folder) {
    List<String> segments = List.of(StringUtils.split(folder, '/'));
    List<String> names =
        segments.stream().allMatch(s -> s.indexOf('=') > 0)
            ? segments.stream().map(s -> StringUtils.substringBefore(s, "=")).toList()
            : List.of();
    return partitions.contains(names)
        ? this
        : new TableSchema(
            type, Stream.concat(partitions.stream(), Stream.of(names)).toList(), siblings, iceberg);
  }

  /** The partition names that no column has. */
  public List<String> partitionColumns() {
    return partitions.stream()
        .flatMap(List::stream)
        .distinct()
        .filter(name -> type.fields().stream().noneMatch(f -> f.column().equalsIgnoreCase(name)))
        .toList();
  }

  /**
   * Counts the changes that would make an older view wrong: each key moved out of its map, and
   * siblings.
   */
  public int viewVersion() {
    return (siblings ? 1 : 0)
        + LayoutJson.shredded(type).stream()
            .map(Types::last)
            .filter(f -> f.layout() != MapLayout.COPY)
            .mapToInt(f -> f.layout() == MapLayout.VARIANT ? 1 : f.sidecars().size())
            .sum();
  }

  String text() {
    ObjectNode json = Documents.create().put("nonce", UUID.randomUUID().toString());
    json.set("partitions", Documents.JSON.valueToTree(partitions));
    if (siblings) json.put("siblings", true);
    // What version 1 can say stays open to its readers.
    if (iceberg != null)
      json.put("version", VERSION).set("iceberg", Documents.JSON.valueToTree(iceberg));
    json.set("layout", LayoutJson.write(type));
    return json.set("type", TypeJson.write(type)).toString();
  }

  static TableSchema parse(String name, String text) {
    JsonNode json = Documents.read(name, text, VERSION);
    return Documents.interpret(
        name,
        () ->
            new TableSchema(
                LayoutJson.apply((Struct) TypeJson.read(json.path("type")), json.path("layout")),
                json.path("partitions")
                    .valueStream()
                    .map(names -> names.valueStream().map(JsonNode::asText).toList())
                    .toList(),
                json.path("siblings").asBoolean(),
                json.has("iceberg")
                    ? Documents.bind(name, json.path("iceberg"), IcebergLink.class)
                    : null));
  }

  /** From the table's metadata; for a folder that has none, or a single file, from the footers. */
  public static TableSchema of(Table table) {
    if (table.contents() != null) return EMPTY.withType(table.contents().type());
    TableSchema stored = table.file() == null ? new SchemaLog(table).load().schema() : EMPTY;
    if (!stored.equals(EMPTY)) return stored;
    TableSchema schema = EMPTY;
    for (ObjectStore.Item item : table.files()) {
      schema =
          schema
              .withType(Widen.widen(schema.type, table.read(item).type()))
              .withFolder(Table.folderOf(item.key()).substring(table.folder().length()));
    }
    if (schema.equals(EMPTY))
      throw new StoreException(
          StoreException.Reason.NOT_FOUND, table.url() + " holds no Parquet files", null);
    return schema.withSiblings(
        table.file() == null
            && table.store().list(table.folder()).stream()
                .anyMatch(item -> FileName.of(item.key()).filter(FileName::sibling).isPresent()));
  }
}
