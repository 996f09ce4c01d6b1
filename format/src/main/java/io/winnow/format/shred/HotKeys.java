package io.winnow.format.shred;

import static java.util.Objects.requireNonNull;

import io.winnow.format.schema.Field;
import io.winnow.format.schema.MapLayout;
import io.winnow.format.schema.MapOf;
import io.winnow.format.schema.Names;
import io.winnow.format.schema.Scalar;
import io.winnow.format.schema.Sidecar;
import io.winnow.format.schema.Struct;
import io.winnow.format.schema.Types;
import io.winnow.format.settings.WriterSettings;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Decides which keys get sidecars in a file, and which of those a table grants. */
public final class HotKeys {
  private static final Set<Scalar.Kind> VARIANT_VALUES =
      EnumSet.of(
          Scalar.Kind.STRING,
          Scalar.Kind.BOOLEAN,
          Scalar.Kind.INT,
          Scalar.Kind.LONG,
          Scalar.Kind.FLOAT,
          Scalar.Kind.DOUBLE,
          Scalar.Kind.BYTES);

  private HotKeys() {}

  /** The schema with the sidecars that it should have, given sketches by dotted path. */
  public static Struct propose(
      Struct file,
      Map<String, KeySketch> sketches,
      Struct table,
      KeyHistory history,
      WriterSettings settings) {
    if (settings.shredColumns.isEmpty() || settings.layout == MapLayout.PLAIN) return file;
    return Types.rewrite(
        file,
        path -> {
          Field field = Types.last(path);
          if (!(field.type() instanceof MapOf map)
              || map.tag().endsWith("_null")
              || Types.isBeneathMap(path)
              || !settings.shreds(Types.dotted(path))) return field;
          boolean typed =
              map.value() instanceof Scalar scalar && VARIANT_VALUES.contains(scalar.kind());
          Field shredded =
              field.withLayout(
                  settings.layout == MapLayout.VARIANT && !typed
                      ? MapLayout.SIDECAR
                      : settings.layout,
                  List.of());
          Set<String> keys =
              choose(
                  Types.dotted(path),
                  inTable(table, path, shredded),
                  sketches.getOrDefault(Types.dotted(path), new KeySketch()),
                  history,
                  settings);
          if (shredded.layout() == MapLayout.VARIANT) {
            // Typed fields are named by their keys, and engines compare names ignoring case.
            Set<String> folded = new HashSet<>();
            keys.removeIf(key -> key.isEmpty() || !folded.add(key.toLowerCase(Locale.ROOT)));
          }
          return shredded.withLayout(
              shredded.layout(), keys.stream().map(key -> new Sidecar(key, "")).toList());
        });
  }

  private static Set<String> choose(
      String path,
      @Nullable Field inTable,
      KeySketch sketch,
      KeyHistory history,
      WriterSettings settings) {
    Set<String> pinned = settings.pinnedKeys(path);
    Set<String> known = keysOf(inTable);
    Map<String, Integer> counts = sketch.ranked();
    Predicate<String> frequent =
        history.frequentKeys(
            path,
            counts,
            sketch.maps(),
            inTable == null || inTable.layout() == MapLayout.PLAIN,
            settings);
    double needed = settings.minFrequency * sketch.maps();
    // Keys that the table has come first while they are in use, so that its files look alike.
    Set<String> wanted = new LinkedHashSet<>(pinned);
    known.stream().filter(key -> counts.getOrDefault(key, 0) >= needed / 2).forEach(wanted::add);
    int room = settings.frozen ? 0 : Math.max(0, settings.maxTableKeys - known.size());
    counts.keySet().stream()
        .filter(key -> !known.contains(key) && frequent.test(key))
        .limit(room)
        .forEach(wanted::add);
    wanted.addAll(known);
    Set<String> chosen =
        wanted.stream()
            .limit(Math.max(settings.maxKeys, pinned.size()))
            .collect(Collectors.toCollection(LinkedHashSet::new));
    Set<String> ordered = new LinkedHashSet<>(known);
    ordered.retainAll(chosen);
    ordered.addAll(chosen);
    return ordered;
  }

  /** The table's own field for a file's map. */
  private static @Nullable Field inTable(Struct table, List<Field> path, Field map) {
    Struct struct = table;
    for (Field field : path.subList(0, path.size() - 1)) {
      Field same = struct.byId().get(field.id());
      if (same == null) return null;
      struct = requireNonNull(Types.inner(same.type()));
    }
    return struct.byId().get(map.id());
  }

  private static Set<String> keysOf(@Nullable Field map) {
    return map == null
        ? Set.of()
        : map.sidecars().stream()
            .map(Sidecar::key)
            .collect(Collectors.toCollection(LinkedHashSet::new));
  }

  /** The table with the file's fields, and with as many of its keys as the table's cap allows. */
  public static Struct claim(Struct table, Struct file, WriterSettings settings) {
    return Names.claim(
        table,
        filter(
            file,
            table,
            (path, known) -> {
              Set<String> allowed = new HashSet<>(known);
              allowed.addAll(settings.pinnedKeys(Types.dotted(path)));
              for (Sidecar sidecar : Types.last(path).sidecars())
                if (allowed.size() < settings.maxTableKeys) allowed.add(sidecar.key());
              return allowed;
            }));
  }

  /** The file's schema with only the keys that the table granted. */
  public static Struct retain(Struct table, Struct file) {
    return filter(file, table, (path, known) -> known);
  }

  private static Struct filter(
      Struct file, Struct table, BiFunction<List<Field>, Set<String>, Set<String>> allowed) {
    return Types.rewrite(
        file,
        path -> {
          Field field = Types.last(path);
          if (field.sidecars().isEmpty()) return field;
          Set<String> keys = allowed.apply(path, keysOf(inTable(table, path, field)));
          return field.withLayout(
              field.layout(),
              field.sidecars().stream().filter(s -> keys.contains(s.key())).toList());
        });
  }
}
