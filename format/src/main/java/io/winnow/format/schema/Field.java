package io.winnow.format.schema;

import java.util.List;

/**
 * A field and where it is stored. Two fields of a struct have the same name when that name has had
 * types that cannot share a column; a record fills at most one of them.
 *
 * @param name as in the input; {@link #WHOLE} for a top-level value that is not a record
 * @param column the name in Parquet, unique in its struct ignoring case once {@link Names} has run
 */
public record Field(
    String name,
    String column,
    Type type,
    boolean optional,
    MapLayout layout,
    List<Sidecar> sidecars) {
  /** A noncharacter, which Unicode reserves for internal use, so no input names a field this. */
  public static final String WHOLE = "\uFFFF";

  /** Another noncharacter: an inferred object's entries that have no column, as one JSON object. */
  public static final String OVERFLOW = "\uFFFE";

  public Field {
    sidecars = List.copyOf(sidecars);
  }

  public Field(String name, Type type, boolean optional) {
    this(name, label(name), type, optional, MapLayout.PLAIN, List.of());
  }

  /** The name in the dotted paths of settings and queries. */
  public String label() {
    return label(name);
  }

  public static String label(String name) {
    return name.equals(WHOLE) ? "value" : name.equals(OVERFLOW) ? "_overflow" : name;
  }

  /** What identifies this field's values in every file and version of a table. */
  public String id() {
    return layout == MapLayout.VARIANT ? valueId() + "_variant" : valueId();
  }

  /** The id, whatever the layout. */
  public String valueId() {
    return name + "\0" + type.tag();
  }

  public Field withType(Type other) {
    return other.equals(type) ? this : new Field(name, column, other, optional, layout, sidecars);
  }

  public Field withColumn(String other) {
    return other.equals(column) ? this : new Field(name, other, type, optional, layout, sidecars);
  }

  public Field withLayout(MapLayout other, List<Sidecar> hot) {
    return other == layout && hot.equals(sidecars)
        ? this
        : new Field(name, column, type, optional, other, hot);
  }

  public Field asOptional() {
    return optional ? this : new Field(name, column, type, true, layout, sidecars);
  }
}
