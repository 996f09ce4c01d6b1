package io.winnow.format.stitch;

import io.winnow.format.layout.UniformColumns;
import io.winnow.format.page.Leaf;
import io.winnow.format.page.Node;
import io.winnow.format.schema.Types;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.parquet.format.SchemaElement;

/**
 * The field ids of the files of a merge. An id means one column in all of them, and a column has
 * one id.
 */
final class SharedIds {
  private final Map<List<String>, SchemaElement> byPath = new HashMap<>();
  private final Map<Integer, List<String>> paths = new HashMap<>();

  /** Whether a file's ids contradict those that were added. */
  boolean contradict(Node columns) {
    return elements(columns).entrySet().stream()
        .anyMatch(
            own ->
                byPath.getOrDefault(own.getKey(), own.getValue()).field_id
                        != own.getValue().field_id
                    || !paths
                        .getOrDefault(own.getValue().field_id, own.getKey())
                        .equals(own.getKey()));
  }

  void add(Node columns) {
    elements(columns)
        .forEach(
            (path, element) -> {
              byPath.put(path, element);
              paths.put(element.field_id, path);
            });
  }

  private static Map<List<String>, SchemaElement> elements(Node columns) {
    Map<List<String>, SchemaElement> elements = new HashMap<>();
    for (Leaf leaf : columns.leaves())
      for (int depth = 0; depth < leaf.nodes().size(); depth++) {
        SchemaElement element = leaf.nodes().get(depth).element();
        if (element.isSetField_id()) elements.put(leaf.ids().subList(0, depth + 1), element);
      }
    return elements;
  }

  /** The columns with their ids, and with the annotations that their table gave to times. */
  Node applyTo(Node root) {
    return byPath.isEmpty() ? root : applyTo(root, List.of());
  }

  private Node applyTo(Node node, List<String> path) {
    SchemaElement stored = byPath.get(path);
    SchemaElement element =
        stored == null ? node.element() : node.element().deepCopy().setField_id(stored.field_id);
    if (stored != null && stored.isSetLogicalType() && stored.logicalType.isSetTIME())
      element = UniformColumns.asTime(element);
    if (stored != null && stored.isSetLogicalType() && stored.logicalType.isSetTIMESTAMP())
      element =
          stored.logicalType.getTIMESTAMP().unit.isSetNANOS()
              ? UniformColumns.asNanos(element, stored.logicalType.getTIMESTAMP().isAdjustedToUTC)
              : UniformColumns.asTimestamp(
                  element, stored.logicalType.getTIMESTAMP().isAdjustedToUTC);
    return new Node(
        node.id(),
        element,
        node.children().stream()
            .map(child -> applyTo(child, Types.plus(path, child.id())))
            .toList());
  }
}
