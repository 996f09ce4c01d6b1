package io.winnow.connect.input;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.winnow.format.Documents;
import io.winnow.format.avro.AvroInput;
import io.winnow.format.input.Input;
import io.winnow.format.mask.Mask;
import io.winnow.format.schema.Field;
import io.winnow.format.schema.ListOf;
import io.winnow.format.value.PlainValues;
import io.winnow.format.value.Stored;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * PostgreSQL leaves a large value out of an update that has not changed it, and Debezium puts a
 * placeholder of its type there.
 */
final class Placeholders {
  private static final String TEXT = "__debezium_unavailable_value";
  private static final byte[] BYTES = TEXT.getBytes(UTF_8);
  private static final Set<String> AS_TEXT =
      Set.of(
          TEXT,
          Documents.text(Map.of(TEXT, TEXT)),
          Base64.getEncoder().encodeToString(BYTES),
          HexFormat.of().formatHex(BYTES),
          UUID.nameUUIDFromBytes(BYTES).toString());
  private static final List<Long> AS_NUMBERS = TEXT.chars().mapToObj(Long::valueOf).toList();

  private Placeholders() {}

  /** False only if none of its fields can be one. */
  static boolean mayBeIn(Input row) {
    if (!(row instanceof AvroInput avro)) return true;
    for (Field field : row.type().fields()) if (field.type() instanceof ListOf) return true;
    byte[] bytes = avro.bytes();
    for (int at = avro.from(); at + BYTES.length <= bytes.length; at++)
      if (bytes[at] == '_' && Arrays.equals(bytes, at, at + BYTES.length, BYTES, 0, BYTES.length))
        return true;
    return false;
  }

  /** The mask is one that has been applied to the fields already. */
  static List<String> in(Map<?, ?> fields, Mask applied) {
    List<String> found = new ArrayList<>(0);
    fields.forEach(
        (name, value) -> {
          Mask own = applied.child(name.toString());
          if (is(value) || (own.replaces() && own.hash(TEXT).equals(PlainValues.of(value))))
            found.add(name.toString());
        });
    return found;
  }

  private static boolean is(@Nullable Object given) {
    Object value =
        given instanceof Stored scalar && !(scalar.stored() instanceof byte[])
            ? null
            : PlainValues.of(given);
    if (value instanceof Map<?, ?> map) return map.size() == 1 && map.containsKey(TEXT);
    if (value instanceof List<?> list)
      return list.size() == 1
          ? is(list.get(0))
          : list.size() == AS_NUMBERS.size()
              && list.stream()
                  .map(PlainValues::of)
                  .map(item -> item instanceof Number number ? number.longValue() : -1)
                  .toList()
                  .equals(AS_NUMBERS);
    return value instanceof byte[] bytes
        ? Arrays.equals(bytes, BYTES)
        : (value instanceof UUID || (value instanceof String text && text.length() < 100))
            && AS_TEXT.contains(value.toString());
  }
}
