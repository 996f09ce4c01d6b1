package io.winnow.format.schema;

import java.util.List;
import java.util.regex.Pattern;
import org.apache.commons.lang3.StringUtils;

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
    List<Sidecar> sidecars,
    Naming naming) {
  /** A noncharacter, which Unicode reserves for internal use, so no input names a field this. */
  public static final String WHOLE = "\uFFFF";

  /** Another noncharacter: an inferred object's entries that have no column, as one JSON object. */
  public static final String OVERFLOW = "\uFFFE";

  /**
   * Ends the name of a field that has what another's times have beyond their microseconds. For a
   * hot key's times, it also stands between the map's name and the key.
   */
  public static final String NANOS = "\uFDD0";

  /** The name of a nested map's residual, and what ends that of a residual beside its sidecars. */
  public static final String RESIDUAL = "__residual";

  private static final Pattern RESIDUAL_ENDING = Pattern.compile(RESIDUAL + "_*$");

  private static final String UNKNOWN_NAME = "\uFDD1";

  /**
   * The parts of a Protobuf message that its descriptor lacks, by the path of the message that had
   * them.
   */
  public static final Field UNKNOWN =
      new Field(UNKNOWN_NAME, new MapOf(Scalar.of(Scalar.Kind.BYTES), true), true);

  public Field {
    sidecars = List.copyOf(sidecars);
  }

  /** Whether a field of this name is one that Winnow adds where a record needs it. */
  public static boolean isExtra(String name) {
    return name.endsWith(NANOS) || name.equals(UNKNOWN_NAME);
  }

  public Field(String name, Type type, boolean optional) {
    this(name, label(name), type, optional, MapLayout.PLAIN, List.of(), Naming.NONE);
  }

  /** What the newest schema calls it. */
  public String latestName() {
    return naming.latest().isEmpty() ? name : naming.latest();
  }

  public Field withName(String other, Naming others) {
    return other.equals(name) && others.equals(naming)
        ? this
        : new Field(other, column, type, optional, layout, sidecars, others);
  }

  /** The name in the dotted paths of settings and queries. */
  public String label() {
    return label(name);
  }

  public static String label(String name) {
    if (name.endsWith(NANOS)) return label(StringUtils.chop(name).replace(NANOS, "__")) + "__nanos";
    if (name.equals(UNKNOWN_NAME)) return "_unknown";
    return name.equals(WHOLE) ? "value" : name.equals(OVERFLOW) ? "_overflow" : name;
  }

  /**
   * The name of a column that has the whole field. A residual has a name of its own, but for those
   * from before format version 3.
   */
  public String plainName() {
    return layout == MapLayout.SIDECAR && !column.equalsIgnoreCase(label())
        ? RESIDUAL_ENDING.matcher(column).replaceFirst("")
        : column;
  }

  /** The struct that a nested map is stored as: a residual, with the sidecars beside it. */
  public Struct members() {
    return new Struct(
        Struct.NESTED_MAP,
        List.of(new Field(RESIDUAL, type, true).withLayout(MapLayout.SIDECAR, sidecars)),
        false);
  }

  /** Whether its column has a name that says that it is only the rest of the map. */
  public boolean isNamedAsResidual() {
    return !plainName().equals(column);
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
    return other.equals(type)
        ? this
        : new Field(name, column, other, optional, layout, sidecars, naming);
  }

  public Field withColumn(String other) {
    return other.equals(column)
        ? this
        : new Field(name, other, type, optional, layout, sidecars, naming);
  }

  public Field withLayout(MapLayout other, List<Sidecar> hot) {
    return other == layout && hot.equals(sidecars)
        ? this
        : new Field(name, column, type, optional, other, hot, naming);
  }

  public Field asOptional() {
    return optional ? this : new Field(name, column, type, true, layout, sidecars, naming);
  }
}
