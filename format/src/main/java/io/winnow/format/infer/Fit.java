package io.winnow.format.infer;

import io.winnow.format.schema.Field;
import io.winnow.format.schema.ListOf;
import io.winnow.format.schema.MapOf;
import io.winnow.format.schema.Scalar;
import io.winnow.format.schema.Scalar.Kind;
import io.winnow.format.schema.Struct;
import io.winnow.format.schema.Type;
import java.math.BigDecimal;
import java.util.Collection;
import java.util.Date;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Whether a value without a schema can be stored under a type. */
final class Fit {
  static final int MAX_STRUCT_FIELDS = 500;
  private static final int MAX_NAME_LENGTH = 1000;

  private Fit() {}

  /** An object fits a struct that has its keys, or could still be given them. */
  static boolean fits(Type type, Object value) {
    if (type instanceof Struct struct)
      return value instanceof Map<?, ?> map
          && !(value instanceof KeyedObject)
          && hasRoom(struct, map.keySet());
    if (type instanceof ListOf list)
      return value instanceof List<?> items && allFit(list.element(), items);
    if (type instanceof MapOf map)
      return value instanceof Map<?, ?> entries && allFit(map.value(), entries.values());
    Kind kind = ((Scalar) type).kind();
    if (value instanceof Typed typed)
      return kind == Kind.JSON || typed.type().tag().equals(type.tag());
    return kind == Kind.JSON
        || kind == kindOf(value)
        || (kind == Kind.DOUBLE
            && kindOf(value) == Kind.LONG
            && Math.abs(((Number) value).doubleValue()) < 0x1p53);
  }

  static boolean allFit(Type type, Collection<?> values) {
    for (Object value : values) if (value != null && !fits(type, value)) return false;
    return true;
  }

  static boolean hasRoom(Struct struct, Set<?> keys) {
    if (struct.fields().size() + keys.size() <= MAX_STRUCT_FIELDS) return true;
    Set<Object> unknown = new HashSet<>(keys);
    for (Field field : struct.fields()) {
      if (field.name().equals(Field.OVERFLOW)) return true;
      unknown.remove(field.name());
    }
    return unknown.isEmpty() || struct.fields().size() + unknown.size() <= MAX_STRUCT_FIELDS;
  }

  /** Whether a top-level value goes to the root's fields, rather than to one column as a whole. */
  static boolean spreads(Struct root, Object value) {
    return value instanceof Map<?, ?> map
        && !map.containsKey(Field.WHOLE)
        && hasRoom(root, map.keySet());
  }

  /** Whether a key can name a column. Half a surrogate pair cannot be stored as a name. */
  static boolean isName(String key) {
    return key.length() <= MAX_NAME_LENGTH
        && !key.equals(Field.WHOLE)
        && !key.equals(Field.OVERFLOW)
        && key.codePoints().noneMatch(c -> Character.getType(c) == Character.SURROGATE);
  }

  static Scalar typeOf(Object value) {
    return value instanceof Typed typed ? typed.type() : Scalar.of(kindOf(value));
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
      return Math.abs((long) exact.scale()) < 290
              && exact.stripTrailingZeros().precision() <= 17
              && Double.isFinite(exact.doubleValue())
          ? Kind.DOUBLE
          : Kind.JSON;
    return value instanceof byte[]
        ? Kind.BYTES
        : value instanceof Date ? Kind.TIMESTAMP_MILLIS : Kind.JSON;
  }
}
