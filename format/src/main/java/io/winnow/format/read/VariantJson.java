package io.winnow.format.read;

import io.winnow.format.layout.Layout;
import io.winnow.format.schema.AvroNames;
import io.winnow.format.value.PlainValues;
import io.winnow.format.value.VariantValues;
import java.nio.ByteBuffer;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericRecord;
import org.jspecify.annotations.Nullable;

/** A VARIANT column as JSON, put together again if its writer has shredded it. */
final class VariantJson {
  private VariantJson() {}

  /** The record has the columns of the VARIANT's group. */
  static String text(GenericRecord group) {
    return PlainValues.json(value(group, (ByteBuffer) group.get(Layout.METADATA)));
  }

  private static @Nullable Object part(GenericRecord group, String name) {
    return group.hasField(name) ? group.get(name) : null;
  }

  private static @Nullable Object value(GenericRecord group, ByteBuffer metadata) {
    Object rest =
        part(group, Layout.VALUE) instanceof ByteBuffer bytes
            ? VariantValues.decode(metadata, bytes)
            : null;
    Object typed = part(group, Layout.TYPED);
    if (typed == null) return rest;
    if (typed instanceof List<?> items)
      return items.stream().map(item -> value((GenericRecord) item, metadata)).toList();
    if (!(typed instanceof GenericRecord fields))
      return PlainJson.of(group.getSchema().getField(Layout.TYPED).schema(), typed, true);
    Map<Object, @Nullable Object> object = new LinkedHashMap<>();
    if (rest instanceof Map<?, ?> others) others.forEach(object::put);
    for (Schema.Field field : fields.getSchema().getFields())
      if (fields.get(field.pos()) instanceof GenericRecord member
          && (part(member, Layout.VALUE) != null || part(member, Layout.TYPED) != null))
        object.put(AvroNames.original(field), value(member, metadata));
    return object;
  }
}
