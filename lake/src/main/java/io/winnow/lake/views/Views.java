package io.winnow.lake.views;

import static java.util.stream.Collectors.joining;

import io.winnow.format.EnumNames;
import io.winnow.format.layout.Layout;
import io.winnow.format.layout.LayoutJson;
import io.winnow.format.schema.AvroNames;
import io.winnow.format.schema.Field;
import io.winnow.format.schema.ListOf;
import io.winnow.format.schema.MapLayout;
import io.winnow.format.schema.MapOf;
import io.winnow.format.schema.SplitColumn;
import io.winnow.format.schema.Struct;
import io.winnow.format.schema.Type;
import io.winnow.format.schema.Types;
import io.winnow.lake.table.Table;
import io.winnow.lake.table.TableSchema;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;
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
    Map<String, String> whole = fields(schema.type(), "f", 0);
    Map<String, String> keys = new LinkedHashMap<>();
    schema.type().fields().stream()
        .filter(f -> f.layout() == MapLayout.PLAIN && whole.containsKey(f.column()))
        .forEach(f -> keys.putIfAbsent(f.column(), whole.get(f.column())));
    hotKeys(schema.type(), "f", "", keys);
    for (String partition : sql.partitionColumns(schema))
      Stream.of(whole, keys).forEach(columns -> columns.put(partition, member("f", partition)));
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
        + view(name, whole, guarded)
        + (keys.isEmpty() ? "" : view(name + "_keys", keys, guarded));
  }

  private String view(String name, Map<String, String> columns, String from) {
    return sql.createView()
        + sql.name(name)
        + " AS\nSELECT "
        + Dialect.join(columns, ",\n  ", (column, value) -> value + " AS " + sql.name(column))
        + from
        + ";\n";
  }

  private String member(String parent, String column) {
    return parent + "." + sql.name(column);
  }

  private Map<String, String> fields(Struct struct, String parent, int depth) {
    Map<String, String> columns = new LinkedHashMap<>();
    for (List<Field> same : sameValues(struct))
      columns.put(
          same.get(0).column(),
          firstOf(same.stream().map(field -> field(field, parent, depth)).toList()));
    return columns;
  }

  /** A map that has been both a MAP and a VARIANT has two columns. */
  private static Collection<List<Field>> sameValues(Struct struct) {
    return (struct.fields().isEmpty() ? List.of(Layout.PLACEHOLDER) : struct.fields())
        .stream()
            .collect(Collectors.groupingBy(Field::valueId, LinkedHashMap::new, Collectors.toList()))
            .values();
  }

  private static String firstOf(List<String> values) {
    return values.size() == 1 ? values.get(0) : "coalesce(" + String.join(", ", values) + ")";
  }

  private String field(Field field, String parent, int depth) {
    String column = member(parent, field.column());
    if (field.layout() == MapLayout.VARIANT)
      return sql.variantAsMap(column, sql.type(field.type(), false));
    if (field.layout() != MapLayout.SIDECAR || field.sidecars().isEmpty())
      return value(field.type(), column, depth);
    Map<String, String> sidecars = new LinkedHashMap<>();
    field.sidecars().forEach(s -> sidecars.put(s.key(), member(parent, s.column())));
    return unlessNull(
        column, sql.wholeMap(column, sidecars, sql.type(((MapOf) field.type()).value(), false)));
  }

  private String value(Type type, String stored, int depth) {
    Struct inner = Types.inner(type);
    if (inner == null
        || LayoutJson.shredded(inner).stream()
            .map(Types::last)
            .noneMatch(map -> map.layout() == MapLayout.VARIANT || !map.sidecars().isEmpty()))
      return stored;
    String item = "_item" + depth;
    return type instanceof ListOf list
        ? sql.transform(stored, item, value(list.element(), item, depth + 1))
        : unlessNull(stored, sql.struct(fields(inner, stored, depth), sql.type(type, false)));
  }

  private static String unlessNull(String test, String value) {
    return "CASE WHEN " + test + " IS NULL THEN NULL ELSE " + value + " END";
  }

  /** Files from before a key was hot have it in the residual, so a sidecar alone is not enough. */
  private void hotKeys(Struct struct, String parent, String prefix, Map<String, String> columns) {
    for (List<Field> same : sameValues(struct)) {
      Field first = same.get(0);
      if (first.type() instanceof Struct inner)
        hotKeys(inner, member(parent, first.column()), prefix + first.column() + "__", columns);
      Map<String, String> names = new LinkedHashMap<>();
      same.forEach(
          field -> field.sidecars().forEach(s -> names.putIfAbsent(s.key(), prefix + s.column())));
      names.forEach(
          (key, name) -> {
            List<String> places = new ArrayList<>();
            for (Field field : same) {
              String map = member(parent, field.column());
              if (field.layout() == MapLayout.VARIANT) {
                places.add(
                    sql.variantKey(map, key, sql.type(((MapOf) field.type()).value(), false)));
                continue;
              }
              field.sidecars().stream()
                  .filter(s -> s.key().equals(key))
                  .forEach(s -> places.add(member(parent, s.column())));
              places.add(sql.lookUp(map, key));
            }
            columns.putIfAbsent(name, firstOf(places));
          });
    }
  }
}
