package io.winnow.format.schema;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.zip.CRC32;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/**
 * Gives fields and sidecars their column names. A name that a table has given out never changes.
 */
public final class Names {
  static final int MAX_SLUG = 48;
  private static final Pattern OTHER = Pattern.compile("[^a-z0-9]+");

  /**
   * A NUL ends DuckDB's SQL, a line's end may end a statement, and Spark expands ${...} even in
   * names.
   */
  private static final Pattern UNFIT_FOR_SQL = Pattern.compile("[\\x00\\n\\r]|\\$(?=\\{)");

  private Names() {}

  /** The table widened by a file's schema, with names for all that is new to it. */
  public static Struct claim(Struct table, Struct file) {
    Struct named = name(Widen.widen(table, file), table);
    return named.equals(table) ? named : withDistinctPaths(named, table);
  }

  private static Struct name(Struct struct, Struct before) {
    if (struct.equals(before)) return struct;
    Map<String, Field> known = before.byId();
    Set<String> taken = new HashSet<>();
    for (Field field : before.fields()) {
      taken.add(fold(field.column()));
      field.sidecars().forEach(s -> taken.add(fold(s.column())));
    }
    Set<String> real = new HashSet<>();
    struct.fields().forEach(f -> real.add(fold(f.label())));
    Set<String> seen = new HashSet<>();
    List<Field> fields = new ArrayList<>();
    for (Field field : struct.fields()) {
      Field old = known.get(field.id());
      Struct oldInner = old == null ? null : Types.inner(old.type());
      String tag = field.layout() == MapLayout.VARIANT ? "variant" : field.type().tag();
      // An empty list of unknown type leaves the plain name to the type that will come.
      boolean unknown = tag.endsWith("_null");
      boolean retyped = unknown || !seen.add(field.name());
      String label = UNFIT_FOR_SQL.matcher(field.label()).replaceAll("_");
      String column =
          old != null
              ? old.column()
              : retyped
                  ? free(label + "__" + tag, field.id(), real, taken)
                  : !label.isEmpty() && label.equals(field.label()) && taken.add(fold(label))
                      ? label
                      : hashed(label, field.name(), real, taken);
      fields.add(
          field
              .withColumn(column)
              .withType(
                  Types.replaceInner(
                      field.type(), s -> name(s, oldInner == null ? Struct.EMPTY : oldInner))));
    }
    fields.replaceAll(field -> nameSidecars(field, known.get(field.id()), real, taken));
    return struct.with(fields);
  }

  /**
   * Renames the new columns whose dotted path another has too, as "a.b" and the b in a do.
   * Iceberg's libraries find columns by such paths. The one with a dot in its name gives way,
   * unless it is older.
   */
  private static Struct withDistinctPaths(Struct named, Struct before) {
    Map<String, List<List<Field>>> byPath = new HashMap<>();
    Types.visit(
        named,
        path -> {
          if (path.size() > 1 || path.get(0).column().contains("."))
            byPath
                .computeIfAbsent(fold(dottedColumns(path)), same -> new ArrayList<>(1))
                .add(List.copyOf(path));
        });
    Set<List<String>> givingWay = new HashSet<>();
    for (List<List<Field>> same : byPath.values()) {
      if (same.size() == 1) continue;
      Comparator<List<Field>> keepers =
          Comparator.comparing(path -> Types.find(before, path) == null);
      same.sort(keepers.thenComparing(path -> -path.size()));
      same.stream()
          .skip(1)
          .filter(path -> Types.find(before, path) == null)
          .forEach(path -> givingWay.add(ids(path)));
    }
    return givingWay.isEmpty()
        ? named
        : Types.rewrite(
            named,
            path -> {
              Field field = Types.last(path);
              return givingWay.contains(ids(path))
                  ? field.withColumn(
                      hashed(
                          field.column(), String.join("\0", ids(path)), Set.of(), new HashSet<>()))
                  : field;
            });
  }

  private static String dottedColumns(List<Field> path) {
    return path.stream().map(Field::column).collect(joining("."));
  }

  private static List<String> ids(List<Field> path) {
    return path.stream().map(Field::id).toList();
  }

  private static Field nameSidecars(
      Field field, @Nullable Field old, Set<String> real, Set<String> taken) {
    // Widening appends, so the sidecars that the table knew come first.
    List<Sidecar> named = new ArrayList<>(old == null ? List.of() : old.sidecars());
    for (Sidecar sidecar : field.sidecars().subList(named.size(), field.sidecars().size())) {
      String slug = StringUtils.strip(OTHER.matcher(fold(sidecar.key())).replaceAll("_"), "_");
      String base =
          field.column() + "__" + StringUtils.stripEnd(StringUtils.left(slug, MAX_SLUG), "_");
      named.add(
          new Sidecar(
              sidecar.key(),
              slug.isEmpty() || slug.length() > MAX_SLUG
                  ? hashed(base, sidecar.key(), real, taken)
                  : free(base, sidecar.key(), real, taken)));
    }
    return field.withLayout(field.layout(), named);
  }

  private static String free(String name, String identity, Set<String> real, Set<String> taken) {
    return !real.contains(fold(name)) && taken.add(fold(name))
        ? name
        : hashed(name, identity, real, taken);
  }

  private static String hashed(String base, String identity, Set<String> real, Set<String> taken) {
    CRC32 crc = new CRC32();
    crc.update(identity.getBytes(UTF_8));
    return free(
        base + (base.endsWith("__") ? "" : "_") + HexFormat.of().toHexDigits((int) crc.getValue()),
        identity,
        real,
        taken);
  }

  private static String fold(String name) {
    return name.toLowerCase(Locale.ROOT);
  }

  /** The file's schema under the names of a table that has claimed it. */
  public static Struct apply(Struct table, Struct file) {
    if (table.equals(file)) return file;
    Map<String, Field> known = table.byId();
    List<Field> fields = new ArrayList<>();
    for (Field field : file.fields()) {
      Field named = requireNonNull(known.get(field.id()));
      Map<String, Sidecar> sidecars = new HashMap<>();
      named.sidecars().forEach(s -> sidecars.put(s.key(), s));
      fields.add(
          new Field(
              field.name(),
              named.column(),
              Types.replaceInner(
                  field.type(), s -> apply(requireNonNull(Types.inner(named.type())), s)),
              field.optional(),
              field.layout(),
              field.sidecars().stream()
                  .map(s -> s.in(requireNonNull(sidecars.get(s.key())).column()))
                  .toList(),
              field.naming()));
    }
    return file.with(fields);
  }
}
