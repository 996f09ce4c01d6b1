package io.winnow.format.stitch;

import io.winnow.format.layout.Layout;
import io.winnow.format.schema.Field;
import io.winnow.format.schema.Types;
import io.winnow.format.shred.RequiredKeys;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Where a merged file has a map and the sidecars that it must fill, by the ids of its nodes.
 *
 * @param path down to the map itself, or to its residual. The sidecars lie beside it.
 * @param sidecars by key
 * @param partial those of the keys whose sidecars may lack values, but may have no wrong one
 * @param hasResidual whether hot entries leave the map. Otherwise it is whole, and its sidecars
 *     copy it.
 * @param field its path in the schema of Winnow's files; empty for those of another writer
 */
public record StoredMap(
    List<String> path,
    Map<String, String> sidecars,
    Set<String> partial,
    boolean hasResidual,
    List<Field> field) {
  List<String> values() {
    return Types.plus(Types.plus(path, Layout.ITEMS), Layout.ELEMENT);
  }

  List<String> beside(String id) {
    return Types.plus(path.subList(0, path.size() - 1), id);
  }

  /** Whether a row group's footer says that its sidecar has all of a key's values. */
  boolean isCovered(InputGroup group, String key) {
    return !field.isEmpty() && RequiredKeys.isCovered(group.file, group.index, field, key);
  }
}
