package io.winnow.format.stitch;

import static java.util.Objects.requireNonNull;

import io.winnow.format.file.ParquetFile;
import io.winnow.format.layout.Layout;
import io.winnow.format.page.Leaf;
import io.winnow.format.page.Node;
import io.winnow.format.schema.Field;
import io.winnow.format.schema.ListOf;
import io.winnow.format.schema.MapLayout;
import io.winnow.format.schema.Sidecar;
import io.winnow.format.schema.Struct;
import io.winnow.format.schema.Type;
import io.winnow.format.schema.Types;
import io.winnow.format.shred.RequiredKeys;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** What a merge adds so that its file has the sidecars that its table requires. */
public final class Covering {
  public static final Covering NONE = new Covering(Struct.EMPTY, UnaryOperator.identity());

  private final List<List<Field>> maps;
  private final UnaryOperator<Node> identify;

  /** The function gives field ids to the columns that have none, if the table has such. */
  public Covering(Struct table, UnaryOperator<Node> identify) {
    maps = RequiredKeys.mapsOf(table);
    this.identify = identify;
  }

  /** Whether a file lacks values in one of those sidecars. */
  public boolean isNeededBy(ParquetFile file) {
    return maps.stream()
        .anyMatch(
            map ->
                required(map)
                    .anyMatch(sidecar -> !RequiredKeys.isCovered(file, map, sidecar.key())));
  }

  private static Stream<Sidecar> required(List<Field> map) {
    return Types.last(map).sidecars().stream().filter(Sidecar::isRequired);
  }

  private static List<String> ids(List<Field> path) {
    return path.stream().map(Field::id).toList();
  }

  private Stream<Sidecar> requiredAt(List<Field> path) {
    return maps.stream()
        .filter(
            map ->
                Types.last(map).name().equals(Types.last(path).name())
                    && ids(map).equals(ids(path)))
        .flatMap(Covering::required);
  }

  boolean fills(List<Field> map, String key) {
    return requiredAt(map).anyMatch(sidecar -> sidecar.key().equals(key));
  }

  Struct addTo(Struct type) {
    return maps.isEmpty()
        ? type
        : Types.rewrite(
            type,
            path -> {
              Field field = Types.last(path);
              List<Sidecar> added =
                  requiredAt(path)
                      .filter(
                          sidecar ->
                              field.sidecars().stream()
                                  .noneMatch(own -> own.key().equals(sidecar.key())))
                      .map(sidecar -> sidecar.as(Sidecar.State.PARTIAL))
                      .toList();
              return added.isEmpty()
                  ? field
                  : field.withLayout(
                      field.layout() == MapLayout.PLAIN ? MapLayout.COPY : field.layout(),
                      Stream.concat(field.sidecars().stream(), added.stream()).toList());
            });
  }

  /** The ids of the nodes above a map. */
  private static List<String> above(List<Field> map) {
    List<String> ids = new ArrayList<>();
    for (Field field : map.subList(0, map.size() - 1)) {
      ids.add(field.id());
      for (Type type = field.type(); type instanceof ListOf list; type = list.element())
        ids.addAll(List.of(Layout.ITEMS, Layout.ELEMENT));
    }
    return ids;
  }

  /** A column of a map's values, and the same column of one of its sidecars, as paths of ids. */
  private record Pair(
      List<Field> map, String key, int depth, List<String> inMap, List<String> inSidecar) {}

  private Stream<Pair> pairs(Collection<List<String>> columns) {
    return maps.stream()
        .flatMap(
            map -> {
              List<String> parent = above(map);
              List<String> values =
                  Stream.concat(
                          parent.stream(),
                          Stream.of(Types.last(map).id(), Layout.ITEMS, Layout.ELEMENT))
                      .toList();
              return columns.stream()
                  .filter(column -> Collections.indexOfSubList(column, values) == 0)
                  .flatMap(
                      column ->
                          required(map)
                              .map(
                                  sidecar ->
                                      new Pair(
                                          map,
                                          sidecar.key(),
                                          parent.size(),
                                          column,
                                          Stream.of(
                                                  parent,
                                                  List.of(
                                                      Layout.sidecarId(
                                                          Types.last(map), sidecar.key())),
                                                  column.subList(values.size(), column.size()))
                                              .flatMap(List::stream)
                                              .toList())));
            });
  }

  /** The sidecars' columns that some stored ones give values to. */
  List<List<String>> columnsFor(Collection<List<String>> stored) {
    return pairs(stored).map(Pair::inSidecar).toList();
  }

  /** Those among a merged file's columns, by their paths of ids. */
  Map<List<String>, SidecarColumn> columnsOf(List<Leaf> leaves) {
    if (maps.isEmpty()) return Map.of();
    Map<List<String>, Leaf> byIds =
        leaves.stream().collect(Collectors.toMap(Leaf::ids, leaf -> leaf));
    return pairs(byIds.keySet())
        .filter(pair -> byIds.containsKey(pair.inSidecar))
        .collect(
            Collectors.toMap(
                Pair::inSidecar,
                pair ->
                    new SidecarColumn(
                        pair.map,
                        pair.key,
                        requireNonNull(byIds.get(pair.inSidecar)),
                        requireNonNull(
                            byIds.get(
                                Types.plus(pair.inMap.subList(0, pair.depth + 2), Layout.KEY))),
                        requireNonNull(byIds.get(pair.inMap)),
                        pair.depth)));
  }

  Node identify(Node columns) {
    return identify.apply(columns);
  }
}
