package io.winnow.format.read;

import io.winnow.format.schema.ListOf;
import io.winnow.format.schema.MapOf;
import io.winnow.format.schema.Struct;
import io.winnow.format.schema.Type;
import io.winnow.format.schema.Types;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** The fields and map keys to read. One with no children stands for all that is beneath it. */
public record Selection(Map<String, Selection> children) {
  public static final Selection ALL = new Selection(Map.of());

  public static Selection of(Collection<List<String>> paths) {
    if (paths.stream().anyMatch(List::isEmpty)) return ALL;
    Map<String, Selection> children = new LinkedHashMap<>();
    paths.stream()
        .collect(Collectors.groupingBy(p -> p.get(0)))
        .forEach(
            (name, rest) ->
                children.put(name, of(rest.stream().map(p -> p.subList(1, p.size())).toList())));
    return new Selection(children);
  }

  boolean all() {
    return children.isEmpty();
  }

  Selection child(String name) {
    return children.getOrDefault(name, ALL);
  }

  /** The struct with only the selected fields. A union, and a map's value, are read whole. */
  Struct apply(Struct struct) {
    if (all() || struct.union()) return struct;
    return struct.with(
        struct.fields().stream()
            .filter(f -> children.containsKey(f.label()))
            .map(
                f ->
                    f.type().tag().contains("map_")
                        ? f
                        : f.withType(Types.replaceInner(f.type(), child(f.label())::apply)))
            .toList());
  }

  /** Whether a schema has this path of fields, which may end in a map key. */
  public static boolean exists(Type type, List<String> path) {
    if (path.isEmpty() || type instanceof MapOf) return true;
    if (type instanceof ListOf list) return exists(list.element(), path);
    return type instanceof Struct struct
        && struct.fields().stream()
            .anyMatch(
                f ->
                    f.label().equals(path.get(0))
                        && exists(f.type(), path.subList(1, path.size())));
  }
}
