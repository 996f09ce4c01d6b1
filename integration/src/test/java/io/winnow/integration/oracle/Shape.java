package io.winnow.integration.oracle;

import static java.util.stream.Collectors.joining;

import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.apache.avro.LogicalTypes;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericRecord;
import org.apache.iceberg.types.Types.DecimalType;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.iceberg.types.Types.StructType;

/** A generated type, which every writer and engine of the oracle is given in its own terms. */
record Shape(String name, Shape.Sort sort, boolean optional, List<Shape> children) {
  enum Sort {
    BOOLEAN,
    LONG,
    DOUBLE,
    STRING,
    INT,
    DATE,
    TIMESTAMP,
    DECIMAL,
    STRUCT,
    LIST,
    MAP
  }

  /** JSON has only the first four scalars, and no maps. */
  static Shape random(Random random, String name, int depth, boolean json) {
    boolean optional = json || random.nextInt(4) > 0;
    int pick = depth == 0 ? 0 : random.nextInt(json ? 7 : 8);
    if (pick < 3)
      return new Shape(name, Sort.values()[random.nextInt(json ? 4 : 8)], optional, List.of());
    if (pick < 6)
      return new Shape(
          name,
          Sort.STRUCT,
          optional,
          IntStream.range(0, 2 + random.nextInt(2))
              .mapToObj(i -> random(random, "m" + i, depth - 1, json))
              .toList());
    return new Shape(
        name,
        pick == 6 ? Sort.LIST : Sort.MAP,
        optional,
        List.of(random(random, "item", depth - 1, json)));
  }

  Shape item() {
    return children.get(0);
  }

  Shape with(List<Shape> others) {
    return new Shape(name, sort, optional, others);
  }

  /**
   * The n-th value of a scalar, in ascending order. Doubles have exact sums and are never whole.
   */
  Object scalar(int n) {
    return switch (sort) {
      case BOOLEAN -> n > 4;
      case INT -> n;
      case LONG -> (long) n;
      case DOUBLE -> n + 0.25;
      case STRING -> "text " + (char) ('c' + n);
      case DATE -> LocalDate.ofEpochDay(20_000 + n);
      case TIMESTAMP -> Instant.ofEpochMilli(1_700_000_000_000L + n);
      default -> BigDecimal.valueOf(n * 101L, 2);
    };
  }

  Schema avro(String path) {
    Schema plain =
        switch (sort) {
          case DATE -> LogicalTypes.date().addToSchema(Schema.create(Schema.Type.INT));
          case TIMESTAMP ->
              LogicalTypes.timestampMillis().addToSchema(Schema.create(Schema.Type.LONG));
          case DECIMAL -> LogicalTypes.decimal(20, 2).addToSchema(Schema.create(Schema.Type.BYTES));
          case LIST -> Schema.createArray(item().avro(path + "_item"));
          case MAP -> Schema.createMap(item().avro(path + "_item"));
          case STRUCT ->
              Schema.createRecord(
                  path,
                  null,
                  null,
                  false,
                  children.stream()
                      .map(
                          child ->
                              new Schema.Field(child.name, child.avro(path + "_" + child.name)))
                      .toList());
          default -> Schema.create(Schema.Type.valueOf(sort.name()));
        };
    return optional ? Schema.createUnion(Schema.create(Schema.Type.NULL), plain) : plain;
  }

  static Object toAvro(Schema declared, Object value) {
    Schema schema = declared.isUnion() ? declared.getTypes().get(1) : declared;
    if (value instanceof LocalDate date) return (int) date.toEpochDay();
    if (value instanceof Instant time) return time.toEpochMilli();
    if (value instanceof BigDecimal number)
      return ByteBuffer.wrap(number.unscaledValue().toByteArray());
    if (value instanceof List<?> items)
      return items.stream().map(item -> toAvro(schema.getElementType(), item)).toList();
    if (!(value instanceof Map<?, ?> entries)) return value;
    if (schema.getType() == Schema.Type.MAP)
      return mapValues(entries, item -> toAvro(schema.getValueType(), item));
    GenericRecord record = new GenericData.Record(schema);
    schema
        .getFields()
        .forEach(
            field -> record.put(field.pos(), toAvro(field.schema(), entries.get(field.name()))));
    return record;
  }

  org.apache.iceberg.types.Type iceberg(AtomicInteger ids) {
    return switch (sort) {
      case TIMESTAMP -> org.apache.iceberg.types.Types.TimestampType.withZone();
      case DECIMAL -> DecimalType.of(20, 2);
      case LIST ->
          org.apache.iceberg.types.Types.ListType.ofOptional(
              ids.incrementAndGet(), item().iceberg(ids));
      case MAP ->
          org.apache.iceberg.types.Types.MapType.ofOptional(
              ids.incrementAndGet(),
              ids.incrementAndGet(),
              org.apache.iceberg.types.Types.StringType.get(),
              item().iceberg(ids));
      case STRUCT ->
          StructType.of(
              children.stream()
                  .map(
                      child ->
                          NestedField.optional(
                              ids.incrementAndGet(), child.name, child.iceberg(ids)))
                  .toList());
      default -> org.apache.iceberg.types.Types.fromPrimitiveString(sort.name());
    };
  }

  static Object toIceberg(org.apache.iceberg.types.Type type, Object value) {
    if (value instanceof Instant time) return time.atOffset(ZoneOffset.UTC);
    if (value instanceof List<?> items)
      return items.stream().map(item -> toIceberg(type.asListType().elementType(), item)).toList();
    if (!(value instanceof Map<?, ?> entries)) return value;
    if (type.isMapType())
      return mapValues(entries, item -> toIceberg(type.asMapType().valueType(), item));
    org.apache.iceberg.data.Record record =
        org.apache.iceberg.data.GenericRecord.create(type.asStructType());
    type.asStructType()
        .fields()
        .forEach(
            field ->
                record.setField(field.name(), toIceberg(field.type(), entries.get(field.name()))));
    return record;
  }

  private static Map<Object, Object> mapValues(Map<?, ?> entries, UnaryOperator<Object> change) {
    Map<Object, Object> changed = new LinkedHashMap<>();
    entries.forEach((key, item) -> changed.put(key, change.apply(item)));
    return changed;
  }

  String trino() {
    return switch (sort) {
      case LONG -> "BIGINT";
      case STRING -> "VARCHAR";
      case DECIMAL -> "DECIMAL(20, 2)";
      case LIST -> "ARRAY(" + item().trino() + ")";
      case MAP -> "MAP(VARCHAR, " + item().trino() + ")";
      case STRUCT ->
          children.stream()
              .map(child -> child.name + " " + child.trino())
              .collect(joining(", ", "ROW(", ")"));
      default -> sort.name();
    };
  }
}
