package io.winnow.integration;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import io.winnow.format.json.JsonLines;
import io.winnow.integration.stack.TrinoServer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.commons.lang3.StringUtils;

/** A relation's rows as Trino gives them, with their names. */
public final class TrinoRows {
  private TrinoRows() {}

  /** Runs some statements first. */
  public static List<Object> of(TrinoServer trino, String catalog, String before, String relation) {
    List<JsonNode> columns = trino.run(catalog, before + "DESCRIBE " + relation).rows();
    String type =
        columns.stream()
            .map(
                column ->
                    '"'
                        + column.get(0).asText().replace("\"", "\"\"")
                        + "\" "
                        + column.get(1).asText())
            .collect(joining(", ", "row(", ")"));
    return trino.run(catalog, "SELECT * FROM " + relation).rows().stream()
        .map(row -> named(row, type))
        .toList();
  }

  /** Trino's protocol gives a row as a list, and its names only in its type. */
  private static Object named(JsonNode value, String type) {
    if (value.isNull() || !value.isContainerNode()) return JsonLines.parse(value.toString());
    List<String> parts = arguments(type);
    if (type.startsWith("array"))
      return value.valueStream().map(item -> named(item, parts.get(0))).toList();
    Map<String, Object> object = new LinkedHashMap<>();
    if (type.startsWith("map"))
      value.forEachEntry((key, item) -> object.put(key, named(item, parts.get(1))));
    for (int i = 0; type.startsWith("row") && i < parts.size(); i++) {
      String part = parts.get(i);
      int end = part.startsWith("\"") ? part.indexOf("\" ") + 1 : part.indexOf(' ');
      object.put(
          StringUtils.unwrap(part.substring(0, end), '"').replace("\"\"", "\""),
          named(value.get(i), part.substring(end + 1)));
    }
    return object;
  }

  private static List<String> arguments(String type) {
    List<String> parts = new ArrayList<>();
    int depth = 0;
    boolean quoted = false;
    for (int at = type.indexOf('(') + 1, start = at; at < type.length(); at++) {
      char c = type.charAt(at);
      quoted ^= c == '"';
      if (!quoted) depth += c == '(' ? 1 : c == ')' ? -1 : 0;
      if (!quoted && (depth < 0 || (depth == 0 && c == ','))) {
        parts.add(type.substring(start, at).strip());
        start = at + 1;
      }
    }
    return parts;
  }
}
