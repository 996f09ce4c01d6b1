package io.winnow.format.infer;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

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
import java.util.Arrays;
import java.util.Date;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.commons.lang3.ArrayUtils;
import org.jspecify.annotations.Nullable;

/** An inferred schema, and the writing of values by it. Used by one thread at a time. */
public final class InferredColumns {
  /** Holds no value. */
  public static final InferredColumns NONE = new InferredColumns(Struct.UNDECLARED, false);

  private final Struct type;
  private final boolean tableIsFull;
  private final IdentityHashMap<Struct, Index> indexes = new IdentityHashMap<>();

  /**
   * Where a struct's fields are: by name, and its overflow, or -1; and the last object that had
   * each.
   */
  record Index(Map<String, int[]> byName, int overflow, long[] seenIn) {}

  /** Numbers the objects that are streamed, so that an index can tell a key which one has twice. */
  long objects;

  InferredColumns(Struct type, boolean tableIsFull) {
    this.type = type;
    this.tableIsFull = tableIsFull;
  }

  public Struct type() {
    return type;
  }

  /** Returns false if the schema does not hold the value; the row must then be taken back. */
  public boolean write(@Nullable Object value, GroupBuffer root, int row) {
    if (type.fields().isEmpty()) return false;
    if (value == null) return true;
    boolean spreads = Fit.spreads(type, value);
    if (spreads) {
      // Objects that could still become fields do, unless the root has turned into a map.
      Index index = index(type);
      int[] whole = index.byName.get(Field.WHOLE);
      boolean rootIsMap =
          whole != null
              && Arrays.stream(whole).anyMatch(at -> type.fields().get(at).type() instanceof MapOf);
      spreads =
          !rootIsMap
              || ((Map<?, ?>) value)
                  .entrySet().stream()
                      .allMatch(e -> e.getValue() == null || hasPlace(index, (String) e.getKey()));
    }
    return writeFields(type, spreads ? (Map<?, ?>) value : Map.of(Field.WHOLE, value), root, row);
  }

  Index index(Struct struct) {
    return indexes.computeIfAbsent(
        struct,
        s -> {
          Map<String, int[]> byName = new HashMap<>();
          for (int i = 0; i < s.fields().size(); i++)
            byName.merge(s.fields().get(i).name(), new int[] {i}, ArrayUtils::addAll);
          int[] overflow = byName.remove(Field.OVERFLOW);
          return new Index(
              byName, overflow == null ? -1 : overflow[0], new long[s.fields().size()]);
        });
  }

  private boolean hasPlace(Index index, String key) {
    return index.byName.containsKey(key)
        || (index.overflow >= 0 && (tableIsFull || !Fit.isName(key)));
  }

  private boolean writeFields(Struct struct, Map<?, ?> object, GroupBuffer group, int slot) {
    Index index = index(struct);
    Buffer[] children = group.binding(struct, struct.fields().size());
    Map<Object, Object> overflow = null;
    for (Map.Entry<?, ?> entry : object.entrySet()) {
      if (entry.getValue() == null) continue;
      int[] candidates = index.byName.get(entry.getKey());
      if (candidates == null) {
        if (!hasPlace(index, (String) entry.getKey())) return false;
        if (overflow == null) overflow = new LinkedHashMap<>();
        overflow.put(entry.getKey(), entry.getValue());
        continue;
      }
      int at = fitting(struct, candidates, entry.getValue());
      if (at < 0) return false;
      Field field = struct.fields().get(at);
      if (children[at] == null) children[at] = group.child(field);
      if (!writeValue(field.type(), entry.getValue(), children[at], slot)) return false;
    }
    if (overflow == null) return true;
    Field field = struct.fields().get(index.overflow);
    return writeValue(field.type(), overflow, group.child(field), slot);
  }

  static int fitting(Struct struct, int[] candidates, Object value) {
    for (int at : candidates) if (Fit.fits(struct.fields().get(at).type(), value)) return at;
    return -1;
  }

  boolean writeValue(Type valueType, Object value, Buffer out, int slot) {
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
    if (value instanceof Typed typed && typed.type().kind() == ((Scalar) valueType).kind()) {
      if (typed.stored() instanceof Long number) column.add(slot, number);
      else column.add(slot, (byte[]) typed.stored());
      return true;
    }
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
    map.start(slot);
    for (Map.Entry<?, ?> entry : entries.entrySet()) {
      byte[] key = entry.getKey().toString().getBytes(UTF_8);
      Object value = entry.getValue();
      for (Buffer out = map.putDistinct(key, 0, key.length, value != null);
          out != null;
          out = map.alsoIn())
        if (!writeValue(mapType.value(), requireNonNull(value), out, map.valueSlot())) return false;
    }
    return true;
  }
}
