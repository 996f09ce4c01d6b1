package io.winnow.format.json;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.winnow.format.Documents;
import io.winnow.format.column.Buffer;
import io.winnow.format.column.GroupBuffer;
import io.winnow.format.column.LeafBuffer;
import io.winnow.format.column.ListBuffer;
import io.winnow.format.column.MapBuffer;
import io.winnow.format.schema.Field;
import io.winnow.format.schema.ListOf;
import io.winnow.format.schema.MapOf;
import io.winnow.format.schema.Scalar;
import io.winnow.format.schema.Struct;
import io.winnow.format.schema.Type;
import io.winnow.format.schema.Types;
import io.winnow.format.settings.WriterSettings;
import java.util.Date;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.commons.lang3.ArrayUtils;
import org.jspecify.annotations.Nullable;

/** One file's inferred schema, and the writing of JSON values by it. */
public final class JsonPlan {
  private final Inference inference;
  private final IdentityHashMap<Struct, Map<String, int[]>> fieldsByName = new IdentityHashMap<>();
  private Struct type;

  /** Starts from the table's schema, so that a field keeps its type from file to file. */
  public JsonPlan(Struct table, WriterSettings settings) {
    inference = new Inference(settings);
    Struct plain =
        Types.rewrite(
            Types.withoutSidecars(table),
            path ->
                Types.last(path)
                    .withType(Types.replaceInner(Types.last(path).type(), JsonPlan::inferred))
                    .asOptional());
    type = inferred(plain);
  }

  private static Struct inferred(Struct struct) {
    return new Struct(Struct.INFERRED, List.copyOf(struct.byId().values()), false);
  }

  public Struct type() {
    return type;
  }

  /** Widens the schema so that it holds these values. */
  public void learn(List<JsonInput> inputs) {
    type =
        inference.widenRoot(
            type, inputs.stream().map(JsonInput::value).filter(Objects::nonNull).toList());
    fieldsByName.clear();
  }

  /** Returns false if the schema does not hold the value; the row must then be taken back. */
  public boolean write(JsonInput input, GroupBuffer root, int row) {
    Object value = input.value();
    if (value == null) return true;
    boolean whole = index(type).containsKey(Field.WHOLE);
    boolean spreads =
        Inference.spreads(type, value)
            && (!whole
                || ((Map<?, ?>) value)
                    .entrySet().stream()
                        .allMatch(
                            e -> e.getValue() == null || index(type).containsKey(e.getKey())));
    // Objects that could still become fields do, unless the root has turned into a map.
    if (!spreads
        && Inference.spreads(type, value)
        && type.fields().stream()
            .noneMatch(f -> f.name().equals(Field.WHOLE) && f.type() instanceof MapOf))
      return false;
    return writeFields(type, spreads ? (Map<?, ?>) value : Map.of(Field.WHOLE, value), root, row);
  }

  private Map<String, int[]> index(Struct struct) {
    return fieldsByName.computeIfAbsent(
        struct,
        s -> {
          Map<String, int[]> index = new HashMap<>();
          for (int i = 0; i < s.fields().size(); i++)
            index.merge(s.fields().get(i).name(), new int[] {i}, ArrayUtils::addAll);
          return index;
        });
  }

  private boolean writeFields(Struct struct, Map<?, ?> object, GroupBuffer group, int slot) {
    Map<String, int[]> index = index(struct);
    Buffer[] children = group.binding(struct, struct.fields().size());
    for (Map.Entry<?, ?> entry : object.entrySet()) {
      if (entry.getValue() == null) continue;
      int at = fitting(struct, index.get(entry.getKey()), entry.getValue());
      if (at < 0) return false;
      Field field = struct.fields().get(at);
      if (children[at] == null) children[at] = group.child(field);
      if (!writeValue(field.type(), entry.getValue(), children[at], slot)) return false;
    }
    return true;
  }

  private static int fitting(Struct struct, int @Nullable [] candidates, Object value) {
    if (candidates != null)
      for (int at : candidates)
        if (Inference.fits(struct.fields().get(at).type(), value)) return at;
    return -1;
  }

  private boolean writeValue(Type valueType, Object value, Buffer out, int slot) {
    if (valueType instanceof Struct struct)
      return writeFields(struct, (Map<?, ?>) value, (GroupBuffer) out, out.mark(slot));
    if (valueType instanceof MapOf map)
      return writeMap(map, (Map<?, ?>) value, (MapBuffer) out, slot);
    if (valueType instanceof ListOf list) {
      int index = out.mark(slot);
      for (Object item : (List<?>) value) {
        int at = ((ListBuffer) out).items.mark(index);
        if (item != null && !writeValue(list.element(), item, ((ListBuffer) out).element, at))
          return false;
      }
      return true;
    }
    LeafBuffer column = (LeafBuffer) out;
    switch (((Scalar) valueType).kind()) {
      case STRING -> column.add(slot, ((String) value).getBytes(UTF_8));
      case LONG -> column.add(slot, ((Number) value).longValue());
      case DOUBLE -> column.add(slot, Double.doubleToRawLongBits(((Number) value).doubleValue()));
      case BOOLEAN -> column.add(slot, (Boolean) value ? 1 : 0);
      case BYTES -> column.add(slot, (byte[]) value);
      case TIMESTAMP_MILLIS -> column.add(slot, ((Date) value).toInstant().toEpochMilli());
      default -> column.add(slot, Documents.text(value).getBytes(UTF_8));
    }
    return true;
  }

  private boolean writeMap(MapOf mapType, Map<?, ?> entries, MapBuffer map, int slot) {
    int index = map.mark(slot);
    for (Map.Entry<?, ?> entry : entries.entrySet()) {
      byte[] key = entry.getKey().toString().getBytes(UTF_8);
      Object value = entry.getValue();
      map.router().startMap();
      int route = map.router().route(key, 0, key.length);
      if (value != null && route >= 0) {
        if (!writeValue(mapType.value(), value, map.router().sidecar(route), slot)) return false;
        if (!map.router().copies()) continue;
      }
      int at = map.items.mark(index);
      map.keys.add(at, key);
      if (value != null && !writeValue(mapType.value(), value, map.element, at)) return false;
    }
    return true;
  }
}
