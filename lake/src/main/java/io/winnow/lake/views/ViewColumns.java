package io.winnow.lake.views;

import static java.util.stream.Collectors.joining;

import io.winnow.format.layout.Layout;
import io.winnow.format.layout.LayoutJson;
import io.winnow.format.schema.Field;
import io.winnow.format.schema.ListOf;
import io.winnow.format.schema.MapLayout;
import io.winnow.format.schema.MapOf;
import io.winnow.format.schema.Sidecar;
import io.winnow.format.schema.Struct;
import io.winnow.format.schema.Type;
import io.winnow.format.schema.Types;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.codec.digest.DigestUtils;

/** The select lists of the views, over a relation f that has the stored columns. */
final class ViewColumns {
  /**
   * Wraps the expression for a whole map, so that it fails once the map has keys that this does not
   * know.
   */
  interface Guard {
    String around(String wholeMap, List<Field> path);
  }

  private final Dialect sql;
  private final Struct type;
  private final Guard guard;

  ViewColumns(Dialect sql, Struct type, Guard guard) {
    this.sql = sql;
    this.type = type;
    this.guard = guard;
  }

  /** What a map is called where its count of hot keys is kept. It is safe in SQL as it is. */
  static String idOf(List<Field> map) {
    return DigestUtils.sha256Hex(map.stream().map(Field::column).collect(joining("\0")))
        .substring(0, 10);
  }

  /** The logical schema, with whole maps. */
  Map<String, String> whole() {
    return fields(type, "f", List.of());
  }

  /** The same with a column for each hot key, and without the shredded maps of the top level. */
  Map<String, String> keys() {
    Map<String, String> whole = whole();
    Map<String, String> keys = new LinkedHashMap<>();
    type.fields().stream()
        .filter(f -> f.layout() == MapLayout.PLAIN && whole.containsKey(sql.shownAs(f)))
        .forEach(f -> keys.putIfAbsent(sql.shownAs(f), whole.get(sql.shownAs(f))));
    hotKeys(type, "f", "", keys);
    return keys;
  }

  String member(String parent, String column) {
    return parent + "." + sql.name(column);
  }

  /**
   * A query of these columns, with split fields joined. The function gives the rest of a SELECT.
   */
  String query(Map<String, String> columns, UnaryOperator<String> withRest) {
    return new JoinedColumns(sql)
        .around(withRest.apply(sql.select(columns)), type, columns.keySet());
  }

  private Map<String, String> fields(Struct struct, String parent, List<Field> path) {
    Map<String, String> columns = new LinkedHashMap<>();
    for (List<Field> same : sameValues(struct))
      columns.put(
          sql.shownAs(same.get(0)),
          Dialect.firstOf(
              same.stream().map(field -> field(parent, Types.plus(path, field))).toList()));
    return columns;
  }

  /** A map that has been both a MAP and a VARIANT has two columns. */
  private static Collection<List<Field>> sameValues(Struct struct) {
    return (struct.fields().isEmpty() ? List.of(Layout.PLACEHOLDER) : struct.fields())
        .stream()
            .collect(Collectors.groupingBy(Field::valueId, LinkedHashMap::new, Collectors.toList()))
            .values();
  }

  private String field(String parent, List<Field> path) {
    Field field = Types.last(path);
    String column = member(parent, field.column());
    if (field.layout() == MapLayout.VARIANT)
      return sql.variantAsMap(column, sql.type(field.type(), false));
    if (field.layout() != MapLayout.SIDECAR) return value(field.type(), column, path);
    Map<String, String> sidecars = new LinkedHashMap<>();
    field.sidecars().forEach(s -> sidecars.put(s.key(), member(parent, s.column())));
    String whole =
        sidecars.isEmpty()
            ? column
            : Dialect.unlessNull(
                column,
                sql.wholeMap(column, sidecars, sql.type(((MapOf) field.type()).value(), false)));
    return guard.around(sql.shown(field.type(), whole), path);
  }

  private String value(Type own, String stored, List<Field> path) {
    Struct inner = Types.inner(own);
    if (inner == null
        || LayoutJson.shredded(inner).stream()
            .map(Types::last)
            .allMatch(map -> map.layout() == MapLayout.COPY && map.sidecars().isEmpty()))
      return sql.shown(own, stored);
    String item = "_item" + path.size() + "_" + own.tag().length();
    return own instanceof ListOf list
        ? sql.transform(stored, item, value(list.element(), item, path))
        : sql.rebuilding(
            inner,
            stored,
            "_row" + path.size(),
            row ->
                Dialect.unlessNull(
                    row, sql.struct(fields(inner, row, path), sql.type(own, false))));
  }

  /**
   * Files from before a key was hot have it in the residual, so only a complete sidecar is enough
   * alone.
   */
  private void hotKeys(Struct struct, String parent, String prefix, Map<String, String> columns) {
    for (List<Field> same : sameValues(struct)) {
      Field first = same.get(0);
      if (first.type() instanceof Struct inner)
        hotKeys(inner, member(parent, first.column()), prefix + first.column() + "__", columns);
      Map<String, String> names = new LinkedHashMap<>();
      same.forEach(
          field ->
              field.sidecars().forEach(s -> names.putIfAbsent(s.key(), prefix + sql.shownAs(s))));
      names.forEach(
          (key, name) ->
              columns.putIfAbsent(
                  name,
                  sql.shown(
                      ((MapOf) first.type()).value(),
                      Dialect.firstOf(
                          same.stream().flatMap(field -> places(field, parent, key)).toList()))));
    }
  }

  private Stream<String> places(Field field, String parent, String key) {
    String map = member(parent, field.column());
    if (field.layout() == MapLayout.VARIANT)
      return Stream.of(sql.variantKey(map, key, sql.type(((MapOf) field.type()).value(), false)));
    List<Sidecar> sidecars = field.sidecars().stream().filter(s -> s.key().equals(key)).toList();
    return Stream.concat(
        sidecars.stream().map(s -> member(parent, s.column())),
        sidecars.stream().anyMatch(Sidecar::isComplete)
            ? Stream.empty()
            : Stream.of(sql.lookUp(map, key)));
  }
}
