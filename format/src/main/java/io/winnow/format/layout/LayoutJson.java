package io.winnow.format.layout;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.winnow.format.Documents;
import io.winnow.format.EnumNames;
import io.winnow.format.schema.Field;
import io.winnow.format.schema.MapLayout;
import io.winnow.format.schema.MapOf;
import io.winnow.format.schema.Sidecar;
import io.winnow.format.schema.Struct;
import io.winnow.format.schema.Types;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** The stored form of a schema's sidecars: the footer entry {@code winnow.layout}. */
public final class LayoutJson {
  private LayoutJson() {}

  /** Names the row groups in which a key was not hot, and so may be in the residual. */
  public interface Coverage {
    List<Integer> uncovered(List<Field> map, String key);
  }

  /** The path to each map that is not plain. */
  public static List<List<Field>> shredded(Struct schema) {
    List<List<Field>> maps = new ArrayList<>();
    Types.visit(
        schema,
        path -> {
          if (Types.last(path).layout() != MapLayout.PLAIN) maps.add(List.copyOf(path));
        });
    return maps;
  }

  public static ObjectNode write(Struct schema) {
    return write(schema, (map, key) -> List.of());
  }

  public static ObjectNode write(Struct schema, Coverage coverage) {
    ObjectNode json = Documents.create();
    ArrayNode maps = json.putArray("maps");
    for (List<Field> path : shredded(schema)) {
      ObjectNode map = maps.addObject();
      JsonNode names = Documents.JSON.valueToTree(path.stream().map(Field::label).toList());
      map.set("path", names);
      if (!columns(path).equals(names)) map.set("columns", columns(path));
      ArrayNode sidecars =
          map.put("layout", EnumNames.of(Types.last(path).layout())).putArray("sidecars");
      for (Sidecar sidecar : Types.last(path).sidecars()) {
        ObjectNode entry =
            sidecars.addObject().put("key", sidecar.key()).put("column", sidecar.column());
        if (sidecar.isRequired()) entry.put("state", EnumNames.of(sidecar.state()));
        List<Integer> uncovered = coverage.uncovered(path, sidecar.key());
        if (!uncovered.isEmpty()) entry.set("uncovered", Documents.JSON.valueToTree(uncovered));
      }
    }
    return json;
  }

  public static Struct apply(Struct schema, JsonNode json) {
    return json.path("maps").isEmpty()
        ? schema
        : Types.rewrite(
            schema,
            path -> {
              JsonNode map = Types.last(path).type() instanceof MapOf ? find(json, path) : null;
              if (map == null) return Types.last(path);
              return Types.last(path)
                  .withLayout(
                      MapLayout.valueOf(
                          map.path("layout").asText("sidecar").toUpperCase(Locale.ROOT)),
                      map.path("sidecars")
                          .valueStream()
                          .map(
                              s ->
                                  new Sidecar(
                                      s.path("key").asText(),
                                      s.path("column").asText(),
                                      Sidecar.State.valueOf(
                                          s.path("state")
                                              .asText("partial")
                                              .toUpperCase(Locale.ROOT))))
                          .toList());
            });
  }

  /** Whether every non-null value of the key in this row group is in its sidecar. */
  public static boolean covers(JsonNode json, List<Field> path, String key, int rowGroup) {
    JsonNode map = find(json, path);
    return map != null
        && map.path("sidecars")
            .valueStream()
            .anyMatch(
                s ->
                    s.path("key").asText().equals(key)
                        && s.path("uncovered").valueStream().noneMatch(g -> g.asInt() == rowGroup));
  }

  private static @Nullable JsonNode find(JsonNode json, List<Field> path) {
    JsonNode columns = columns(path);
    return json.path("maps")
        .valueStream()
        .filter(m -> columns.equals(m.path(m.has("columns") ? "columns" : "path")))
        .findFirst()
        .orElse(null);
  }

  private static JsonNode columns(List<Field> path) {
    return Documents.JSON.valueToTree(path.stream().map(Field::column).toList());
  }
}
