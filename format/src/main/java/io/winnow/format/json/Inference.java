package io.winnow.format.json;

import static java.util.Objects.requireNonNull;

import io.winnow.format.layout.Layout;
import io.winnow.format.schema.Field;
import io.winnow.format.schema.ListOf;
import io.winnow.format.schema.MapOf;
import io.winnow.format.schema.Scalar;
import io.winnow.format.schema.Scalar.Kind;
import io.winnow.format.schema.Struct;
import io.winnow.format.schema.Type;
import io.winnow.format.schema.Types;
import io.winnow.format.schema.Widen;
import io.winnow.format.settings.WriterSettings;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.Date;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Widens a schema until it holds some JSON values. A column never changes its type: a value that
 * does not fit one goes to a second field of the same name.
 */
final class Inference {
  private static final int MAX_STRUCT_FIELDS = 500;
  private final WriterSettings settings;

  Inference(WriterSettings settings) {
    this.settings = settings;
  }

  static boolean fits(Type type, Object value) {
    if (type instanceof Struct struct)
      return value instanceof Map<?, ?> map && hasRoom(struct, map.keySet());
    if (type instanceof ListOf list)
      return value instanceof List<?> items && allFit(list.element(), list.optional(), items);
    if (type instanceof MapOf map)
      return value instanceof Map<?, ?> entries
          && allFit(map.value(), map.optional(), entries.values());
    Kind kind = ((Scalar) type).kind();
    return kind == Kind.JSON
        || kind == kindOf(value)
        || (kind == Kind.DOUBLE
            && kindOf(value) == Kind.LONG
            && Math.abs(((Number) value).doubleValue()) < 0x1p53);
  }

  private static boolean allFit(Type type, boolean optional, Collection<?> values) {
    for (Object value : values) if (value == null ? !optional : !fits(type, value)) return false;
    return true;
  }

  private static boolean hasRoom(Struct struct, Set<?> keys) {
    if (struct.fields().size() + keys.size() <= MAX_STRUCT_FIELDS) return true;
    Set<Object> all = new HashSet<>(keys);
    struct.fields().forEach(f -> all.remove(f.name()));
    return all.isEmpty() || struct.fields().size() + all.size() <= MAX_STRUCT_FIELDS;
  }

  private static Kind kindOf(Object value) {
    if (value instanceof String) return Kind.STRING;
    if (value instanceof Long
        || value instanceof Integer
        || value instanceof Short
        || value instanceof Byte) return Kind.LONG;
    if (value instanceof Boolean) return Kind.BOOLEAN;
    if (value instanceof Double || value instanceof Float) return Kind.DOUBLE;
    if (value instanceof BigDecimal exact)
      return exact.stripTrailingZeros().precision() <= 17 && Math.abs((long) exact.scale()) < 290
          ? Kind.DOUBLE
          : Kind.JSON;
    return value instanceof byte[]
        ? Kind.BYTES
        : value instanceof Date ? Kind.TIMESTAMP_MILLIS : Kind.JSON;
  }

  /** A top-level value goes to the root's fields if it is an object and they have room. */
  static boolean spreads(Struct root, Object value) {
    return value instanceof Map<?, ?> map
        && !map.containsKey(Field.WHOLE)
        && hasRoom(root, map.keySet());
  }

  Struct widenRoot(Struct root, List<Object> values) {
    List<Object> objects = values.stream().filter(v -> spreads(root, v)).toList();
    Struct spread = unbounded(root, objects, "") ? root : widen(root, objects, "");
    List<Object> whole =
        values.stream()
            .filter(v -> !spreads(spread, v) || !holds(spread, (Map<?, ?>) v))
            .<Object>map(v -> Map.of(Field.WHOLE, v))
            .toList();
    return whole.isEmpty() ? spread : widen(spread, whole, "");
  }

  private static boolean holds(Struct struct, Map<?, ?> object) {
    Set<String> names = struct.fields().stream().map(Field::name).collect(Collectors.toSet());
    return object.entrySet().stream()
        .allMatch(e -> e.getValue() == null || names.contains(e.getKey()));
  }

  private Struct widen(Struct struct, List<Object> objects, String path) {
    Map<String, List<Object>> byName = new LinkedHashMap<>();
    for (Object object : objects)
      ((Map<?, ?>) object)
          .forEach(
              (key, value) -> {
                if (value != null)
                  byName.computeIfAbsent((String) key, k -> new ArrayList<>()).add(value);
              });
    List<Field> fields = new ArrayList<>();
    for (Field field : struct.fields()) {
      Map<Boolean, List<Object>> fit =
          byName.getOrDefault(field.name(), List.of()).stream()
              .collect(Collectors.partitioningBy(v -> fits(field.type(), v)));
      byName.put(field.name(), fit.get(false));
      fields.add(
          field
              .withType(
                  deepen(
                      field.type(),
                      requireNonNull(fit.get(true)),
                      Types.child(path, field.label())))
              .asOptional());
    }
    Map<String, Field> added = new LinkedHashMap<>();
    byName.forEach(
        (name, values) -> {
          // The most common sort of value comes first, and so gets the plain name.
          Map<String, List<Object>> sorts =
              values.stream()
                  .collect(
                      Collectors.groupingBy(
                          Inference::sortOf, LinkedHashMap::new, Collectors.toList()));
          boolean crowded =
              struct.fields().stream()
                      .anyMatch(f -> f.name().equals(name) && Types.inner(f.type()) != null)
                  || name.equals(Field.WHOLE);
          sorts.values().stream()
              .sorted(Comparator.comparingInt(v -> -v.size()))
              .forEach(
                  same -> {
                    Field field =
                        new Field(
                            name,
                            infer(
                                same,
                                Types.child(path, name.equals(Field.WHOLE) ? "value" : name),
                                crowded),
                            true);
                    added.put(field.id(), field);
                  });
        });
    // The placeholder stays when fields come, so that a file's first column never changes.
    if (fields.isEmpty() && added.isEmpty()) fields.add(Layout.PLACEHOLDER);
    return added.isEmpty()
        ? struct.with(fields)
        : Widen.widen(
            struct.with(fields), new Struct(Struct.INFERRED, List.copyOf(added.values()), false));
  }

  /** Adds to the structs inside a type the fields that these values, which fit it, have. */
  private Type deepen(Type type, List<Object> values, String path) {
    if (values.isEmpty() || Types.inner(type) == null) return type;
    if (type instanceof ListOf list)
      return new ListOf(deepen(list.element(), items(values), path), list.optional());
    if (type instanceof MapOf map)
      return new MapOf(deepen(map.value(), items(values), path + ".*"), map.optional());
    return widen((Struct) type, values, path);
  }

  private static List<Object> items(List<Object> containers) {
    return containers.stream()
        .<Object>flatMap(
            c -> c instanceof Map<?, ?> map ? map.values().stream() : ((List<?>) c).stream())
        .filter(Objects::nonNull)
        .toList();
  }

  private static String sortOf(Object value) {
    return value instanceof Map<?, ?>
        ? "object"
        : value instanceof List<?>
            ? "array"
            : kindOf(value) == Kind.LONG && fits(Scalar.of(Kind.DOUBLE), value)
                ? Kind.DOUBLE.name()
                : kindOf(value).name();
  }

  private Type infer(List<Object> values, String path, boolean crowded) {
    if (values.isEmpty()) return Scalar.of(Kind.NULL);
    if (values.stream().allMatch(v -> v instanceof List<?>))
      return new ListOf(infer(items(values), path, crowded), true);
    if (values.stream().allMatch(v -> v instanceof Map<?, ?>)) {
      Struct empty = new Struct(Struct.INFERRED, List.of(), false);
      return crowded || unbounded(empty, values, path)
          ? new MapOf(infer(items(values), path + ".*", false), true)
          : widen(empty, values, path);
    }
    return Stream.of(kindOf(values.get(0)), Kind.DOUBLE, Kind.JSON)
        .map(Scalar::of)
        .filter(t -> allFit(t, true, values))
        .findFirst()
        .orElseThrow();
  }

  /** Whether the keys of these objects are data rather than names of fields. */
  private boolean unbounded(Struct known, List<Object> objects, String path) {
    Map<Object, Integer> counts = new HashMap<>();
    objects.forEach(
        object -> ((Map<?, ?>) object).keySet().forEach(key -> counts.merge(key, 1, Integer::sum)));
    long once = counts.values().stream().filter(n -> n == 1).count();
    int widest = objects.stream().mapToInt(object -> ((Map<?, ?>) object).size()).max().orElse(0);
    return settings.shredColumns.contains(path)
        || !hasRoom(known, counts.keySet())
        || (!path.isEmpty() && once >= 32 && once > 3L * widest && once * 4 > counts.size() * 3L);
  }
}
