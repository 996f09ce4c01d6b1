package io.winnow.lake.iceberg.fit;

import io.winnow.format.schema.Names;
import io.winnow.lake.iceberg.schema.TableColumn;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Finds the columns of a struct by the names of fields: as they are spelled, or else, if asked, in
 * any case.
 */
final class ColumnNames {
  private final Map<String, Integer> exact = new HashMap<>();
  private final Map<String, Integer> folded = new HashMap<>();
  private final int count;

  ColumnNames(List<TableColumn> columns, boolean ignoresCase) {
    count = columns.size();
    for (int i = 0; i < count; i++)
      for (String name : columns.get(i).names()) {
        exact.putIfAbsent(name, i);
        if (ignoresCase) folded.putIfAbsent(Names.fold(name), i);
      }
  }

  /** For each column, the one of these names that goes to it, or null. */
  @Nullable String[] match(Collection<?> names) {
    @Nullable String[] found = new String[count];
    List<String> others = new ArrayList<>(0);
    for (Object name : names) {
      Integer at = exact.get((String) name);
      if (at != null && found[at] == null) found[at] = (String) name;
      else others.add((String) name);
    }
    for (String name : others) {
      Integer at = folded.get(Names.fold(name));
      if (at != null && found[at] == null) found[at] = name;
    }
    return found;
  }
}
