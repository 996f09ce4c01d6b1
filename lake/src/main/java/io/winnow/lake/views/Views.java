package io.winnow.lake.views;

import static java.util.stream.Collectors.joining;

import io.winnow.format.EnumNames;
import io.winnow.format.layout.LayoutJson;
import io.winnow.format.schema.AvroNames;
import io.winnow.format.schema.MapLayout;
import io.winnow.format.schema.SplitColumn;
import io.winnow.format.schema.Types;
import io.winnow.lake.table.Table;
import io.winnow.lake.table.TableSchema;
import java.util.HashSet;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;

/**
 * The SQL for three relations: N_files has the stored columns, N the logical schema with whole
 * maps, and N_keys a column for each hot key in place of its map.
 */
public final class Views {
  private final Engine engine;
  private final Dialect sql;
  private final Table table;
  private final TableSchema schema;
  private final boolean live;

  /** A live table has metadata, which its views compare themselves with at each query. */
  public Views(Engine engine, Table table, TableSchema schema, boolean live) {
    this.engine = engine;
    this.table = table;
    this.schema = schema;
    this.live = live;
    sql = engine.dialect();
  }

  public static String defaultName(Table table) {
    String name =
        table.file() == null
            ? table.name()
            : StringUtils.substringBefore(table.file().substring(table.folder().length()), ".");
    return AvroNames.unique(name.toLowerCase(Locale.ROOT), new HashSet<>());
  }

  /** Why this engine cannot read the table, if it cannot. */
  public Optional<String> refusal() {
    if (sql instanceof Trino
        && LayoutJson.shredded(schema.type()).stream()
            .anyMatch(path -> Types.last(path).layout() == MapLayout.VARIANT))
      return Optional.of(
          "the table has VARIANT columns, for which Winnow writes no "
              + EnumNames.of(engine)
              + " views");
    return Optional.empty();
  }

  public String sql(String name) {
    if (refusal().isPresent()) return Dialect.comment(refusal().orElseThrow());
    ViewColumns columns = new ViewColumns(sql, schema.type(), (map, path) -> map);
    Map<String, String> whole = columns.whole();
    Map<String, String> keys = columns.keys();
    for (String partition : sql.partitionColumns(schema))
      Stream.of(whole, keys).forEach(view -> view.put(partition, columns.member("f", partition)));
    String guard =
        live
            ? sql.guard(
                table.store().url(table.folder() + EngineFiles.STAMP),
                schema.viewVersion(),
                "This view is out of date: the table has new hot keys or sibling files. Run _winnow/views/"
                    + EnumNames.of(engine)
                    + ".sql, or winnow views, again.")
            : null;
    String conditions =
        Stream.of(schema.siblings() ? sql.dataRows() : null, guard)
            .filter(Objects::nonNull)
            .collect(joining(" AND "));
    String guarded =
        "\nFROM "
            + sql.name(name + "_files")
            + " f"
            + (conditions.isEmpty() ? "" : "\nWHERE " + conditions);
    String warnings =
        SplitColumn.in(schema.type()).stream()
            .map(split -> Dialect.comment(split.describe()))
            .collect(joining());
    return warnings
        + sql.files(name + "_files", table, schema)
        + view(name, columns.select(whole) + guarded)
        + (keys.isEmpty() ? "" : view(name + "_keys", columns.select(keys) + guarded));
  }

  private String view(String name, String query) {
    return sql.createView() + sql.name(name) + " AS\n" + query + ";\n";
  }
}
