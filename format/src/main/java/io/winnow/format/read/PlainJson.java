package io.winnow.format.read;

import io.winnow.format.Documents;
import io.winnow.format.json.JsonLines;
import io.winnow.format.schema.AvroNames;
import io.winnow.format.schema.AvroScalars;
import io.winnow.format.schema.Field;
import io.winnow.format.schema.Scalar;
import io.winnow.format.schema.Times;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.time.temporal.Temporal;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericEnumSymbol;
import org.apache.avro.generic.GenericFixed;
import org.apache.avro.generic.GenericRecord;
import org.apache.parquet.io.api.Binary;
import org.jspecify.annotations.Nullable;

/** Avro values as plain JSON: unions unwrapped, times as ISO 8601, bytes as Base64. */
public final class PlainJson {
  private PlainJson() {}

  public static String text(Schema schema, @Nullable Object datum) {
    return Documents.text(of(schema, datum, true));
  }

  /** The value as maps, lists and scalars. Without {@code logical}, times stay numbers. */
  public static @Nullable Object of(Schema schema, @Nullable Object datum, boolean logical) {
    if (datum == null) return null;
    return switch (schema.getType()) {
      case UNION -> of(branch(schema, datum), datum, logical);
      case ARRAY -> {
        // A stream would take ten stack frames for each level of a recursive value.
        List<@Nullable Object> items = new ArrayList<>();
        for (Object item : (Collection<?>) datum)
          items.add(of(schema.getElementType(), item, logical));
        yield items;
      }
      case MAP -> {
        Map<String, @Nullable Object> map = new LinkedHashMap<>();
        ((Map<?, ?>) datum)
            .forEach(
                (key, value) -> map.put(key.toString(), of(schema.getValueType(), value, logical)));
        yield map;
      }
      case RECORD -> record((GenericRecord) datum, logical);
      default -> {
        Object value = scalar(schema, datum, logical);
        yield value instanceof Temporal ? value.toString() : value;
      }
    };
  }

  static Schema branch(Schema schema, Object datum) {
    if (!schema.isUnion()) return schema;
    List<Schema> types = schema.getTypes();
    return types.size() == 2 && types.get(0).isNullable()
        ? types.get(1)
        : types.get(GenericData.get().resolveUnion(schema, datum));
  }

  private static @Nullable Object record(GenericRecord record, boolean logical) {
    boolean inferred = record.getSchema().getProp(AvroSchemas.INFERRED) != null;
    Map<String, @Nullable Object> object = new LinkedHashMap<>();
    for (Schema.Field field : record.getSchema().getFields()) {
      Object value = record.get(field.pos());
      if (value != null || !inferred)
        object.putIfAbsent(AvroNames.original(field), of(field.schema(), value, logical));
    }
    boolean hasWhole = object.containsKey(Field.WHOLE);
    Object whole = object.remove(Field.WHOLE);
    if (object.remove(Field.OVERFLOW) instanceof Map<?, ?> overflow)
      overflow.forEach((key, value) -> object.put((String) key, value));
    if (!hasWhole) return object;
    if (object.isEmpty()) return whole;
    object.put("value", whole);
    return object;
  }

  /** A scalar as the Java value that it stands for. */
  static Object scalar(Schema schema, Object datum, boolean logical) {
    if (datum instanceof Integer || datum instanceof Long)
      return logical && schema.hasProps()
          ? Times.of(AvroScalars.of(schema, false).kind(), ((Number) datum).longValue())
          : (Object) ((Number) datum).longValue();
    if (datum instanceof Number || datum instanceof Boolean) return datum;
    if (datum instanceof CharSequence || datum instanceof GenericEnumSymbol<?>)
      return schema.getProp(AvroScalars.JSON) == null
          ? datum.toString()
          : JsonLines.parse(datum.toString());
    byte[] bytes =
        datum instanceof GenericFixed fixed
            ? fixed.bytes()
            : Binary.fromConstantByteBuffer((ByteBuffer) datum).getBytes();
    Scalar type = AvroScalars.of(schema, false);
    if (type.precision() > 0) return new BigDecimal(new BigInteger(bytes), type.scale());
    return logical && type.kind() == Scalar.Kind.UUID
        ? new UUID(ByteBuffer.wrap(bytes).getLong(0), ByteBuffer.wrap(bytes).getLong(8)).toString()
        : Base64.getEncoder().encodeToString(bytes);
  }
}
