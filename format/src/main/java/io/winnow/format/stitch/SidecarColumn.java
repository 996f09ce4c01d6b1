package io.winnow.format.stitch;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.winnow.format.page.ByteStrings;
import io.winnow.format.page.Leaf;
import io.winnow.format.page.Levels;
import io.winnow.format.page.Values;
import io.winnow.format.schema.Field;
import java.util.List;

/**
 * A column of a sidecar that a merge fills from its map. The map is left as it is, so a key may
 * then be in both, as in the copy layout.
 *
 * @param map the map's path in the merged schema
 * @param keys with {@code values}, the map's columns that this one is made from
 * @param depth the number of nodes above the map, and above the sidecar
 */
record SidecarColumn(List<Field> map, String key, Leaf own, Leaf keys, Leaf values, int depth) {
  /** A column's levels and values, read one position at a time. */
  private static final class Position {
    final Levels levels;
    final Values values;
    final int maxDef;
    int run;
    int offset;
    int value;

    Position(InputGroup.Column column, Leaf leaf) {
      levels = column.levels();
      values = column.values();
      maxDef = leaf.maxDef();
    }

    /** Past the end, the level of a new row. */
    int rep() {
      return run < levels.runs() ? levels.rep(run) : 0;
    }

    int def() {
      return levels.def(run);
    }

    void next() {
      if (def() == maxDef) value++;
      if (++offset < levels.count(run)) return;
      run++;
      offset = 0;
    }

    void copyValueTo(Values out) {
      if (def() == maxDef) out.addFrom(values, value);
    }
  }

  /**
   * Appends a row group's levels and values. What its sidecar has already comes before what its map
   * has.
   */
  void fill(InputGroup group, Levels levels, Values out) {
    Position stored = new Position(group.column(own), own);
    Position entry = new Position(group.column(keys), keys);
    Position value = new Position(group.column(values), values);
    Leaf parent = own.ancestor(depth);
    int present = values.ancestor(depth + 3).maxDef();
    byte[] wanted = key.getBytes(UTF_8);
    ByteStrings names = (ByteStrings) entry.values;
    while (entry.run < entry.levels.runs()) {
      int rep = entry.rep();
      int absent = stored.def();
      boolean filled = absent > parent.maxDef();
      do {
        if (filled) {
          levels.add(stored.rep(), stored.def(), 1);
          stored.copyValueTo(out);
        }
        stored.next();
      } while (stored.rep() > parent.maxRep());
      do {
        boolean takes =
            !filled
                && value.def() >= present
                && names.equal(names.entry(entry.value), wanted, 0, wanted.length);
        filled |= takes;
        do {
          if (takes) {
            levels.add(
                value.rep() > keys.maxRep() ? value.rep() - 1 : rep,
                value.def() - present + parent.maxDef() + 1,
                1);
            value.copyValueTo(out);
          }
          value.next();
        } while (value.rep() > keys.maxRep());
        entry.next();
      } while (entry.rep() > parent.maxRep());
      if (!filled) levels.add(rep, absent, 1);
    }
  }
}
