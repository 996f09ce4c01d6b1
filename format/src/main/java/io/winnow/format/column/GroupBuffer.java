package io.winnow.format.column;

import io.winnow.format.schema.Field;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A group, whose children are made at their first value and found by their node's id. */
public class GroupBuffer extends Buffer {
  private final Map<String, Buffer> children = new HashMap<>(4);
  private final IdentityHashMap<Object, Buffer[]> bindings = new IdentityHashMap<>(1);
  private @Nullable Object owner;
  private Buffer[] bound = {};
  VariedColumns varied = VariedColumns.NONE;

  public final @Nullable Buffer child(String id) {
    return children.get(id);
  }

  public final Buffer child(String id, Supplier<? extends Buffer> create) {
    return children.computeIfAbsent(
        id,
        k -> {
          Buffer child = create.get();
          varied.child(id).applyTo(child);
          return child;
        });
  }

  final void forEachChild(BiConsumer<String, Buffer> action) {
    children.forEach(action);
  }

  /** The buffer for a field's values, which is made at the first call. */
  public final Buffer child(Field field) {
    return child(field.valueId(), () -> Buffers.create(field.type()));
  }

  public final void put(String id, Buffer child) {
    children.put(id, child);
  }

  /** An array in which one plan caches the children by its own field numbers. */
  public final Buffer[] binding(Object plan, int fields) {
    if (plan != owner) {
      bound = bindings.computeIfAbsent(plan, p -> new Buffer[fields]);
      owner = plan;
    }
    return bound;
  }

  @Override
  public void truncate(int slots) {
    int before = count;
    super.truncate(slots);
    // What lies beneath an untouched group is untouched too, so the cost follows the record.
    if (count < before) truncateChildren();
  }

  /** Empties the last instance, which stays. For the root, whose slots are its instances. */
  public final void restartLast() {
    int last = count - 1;
    truncate(last);
    mark(last);
  }

  final void truncateChildren() {
    children.values().forEach(child -> child.truncate(count));
  }

  @Override
  public long retainedBytes() {
    long bytes = super.retainedBytes() + 200;
    for (Buffer[] binding : bindings.values()) bytes += 4L * binding.length;
    for (Buffer child : children.values()) bytes += child.retainedBytes();
    return bytes;
  }
}
