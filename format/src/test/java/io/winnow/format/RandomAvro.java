package io.winnow.format;

import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import org.apache.avro.LogicalTypes;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericRecord;

/** Seeded random Avro schemas, their evolutions, and values. */
public final class RandomAvro {
  private static final List<String> KEYS =
      List.of("a", "A", "content-type", "content_type", "it's", "a.b", "ключ", "", "x y", "q\"q");
  private static final List<String> TEXTS =
      List.of(
          "",
          "a",
          "zebra",
          "é",
          "\uD83D\uDE00",
          "common/prefix/1",
          "common/prefix/2",
          "y".repeat(100),
          "\uFFFD");
  private final Random random;
  private int names;

  public RandomAvro(long seed) {
    random = new Random(seed * 7919 + 13);
  }

  public Schema record(int depth) {
    List<Schema.Field> fields = new ArrayList<>();
    for (int i = 0, n = 1 + random.nextInt(5); i < n; i++)
      fields.add(new Schema.Field("f" + i, maybeUnion(depth)));
    return Schema.createRecord("R" + names++, null, null, false, fields);
  }

  private Schema maybeUnion(int depth) {
    int pick = random.nextInt(10);
    if (pick < 4) return plain(depth);
    Map<String, Schema> branches =
        new LinkedHashMap<>(Map.of("null", Schema.create(Schema.Type.NULL)));
    for (int i = 0; i < (pick == 9 ? 3 : 1); i++) {
      Schema branch = plain(depth);
      branches.putIfAbsent(branch.getFullName(), branch);
    }
    List<Schema> types = new ArrayList<>(branches.values());
    if (types.size() > 2 && random.nextBoolean()) types.remove(0);
    if (random.nextInt(3) == 0) Collections.shuffle(types, random);
    return Schema.createUnion(types);
  }

  private Schema plain(int depth) {
    return switch (random.nextInt(depth > 0 ? 19 : 12)) {
      case 0 -> Schema.create(Schema.Type.BOOLEAN);
      case 1 -> Schema.create(Schema.Type.INT);
      case 2 -> Schema.create(Schema.Type.LONG);
      case 3 -> Schema.create(Schema.Type.FLOAT);
      case 4 -> Schema.create(Schema.Type.DOUBLE);
      case 5 -> Schema.create(Schema.Type.BYTES);
      case 6 -> Schema.createFixed("X" + names++, null, null, 3);
      case 7 -> Schema.createEnum("E" + names++, null, null, List.of("RED", "GREEN"));
      case 8 ->
          LogicalTypes.decimal(List.of(9, 18, 20).get(names++ % 3), 2)
              .addToSchema(Schema.create(Schema.Type.BYTES));
      case 9, 10, 11 -> Schema.create(Schema.Type.STRING);
      case 12, 13 -> Schema.createArray(maybeUnion(depth - 1));
      case 14, 15, 16 -> Schema.createMap(maybeUnion(depth - 1));
      default -> record(depth - 1);
    };
  }

  /** A compatible version: fields added, dropped, reordered, widened or made optional. */
  public Schema evolve(Schema schema) {
    return switch (schema.getType()) {
      case INT -> random.nextInt(3) == 0 ? Schema.create(Schema.Type.LONG) : schema;
      case FLOAT -> random.nextInt(3) == 0 ? Schema.create(Schema.Type.DOUBLE) : schema;
      case ARRAY -> Schema.createArray(evolve(schema.getElementType()));
      case MAP -> Schema.createMap(evolve(schema.getValueType()));
      case UNION ->
          schema.getTypes().size() == 2 && schema.isNullable()
              ? Schema.createUnion(schema.getTypes().stream().map(this::evolve).toList())
              : schema;
      case RECORD -> {
        List<Schema.Field> fields = new ArrayList<>();
        for (Schema.Field field : schema.getFields()) {
          Schema type = evolve(field.schema());
          if (random.nextInt(8) > 0)
            fields.add(
                new Schema.Field(
                    field.name(),
                    !type.isUnion() && random.nextInt(4) == 0
                        ? Schema.createUnion(Schema.create(Schema.Type.NULL), type)
                        : type));
        }
        if (fields.isEmpty() || random.nextBoolean())
          fields.add(new Schema.Field("n" + names++, maybeUnion(1)));
        if (random.nextInt(4) == 0) Collections.shuffle(fields, random);
        yield Schema.createRecord(schema.getName(), null, null, false, fields);
      }
      default -> schema;
    };
  }

  /** Records whose share of nulls changes along the way, so that columns fill late or never. */
  public List<Object> values(Schema schema, int count) {
    double[] nulls = {random.nextDouble() * 1.3, random.nextDouble() * 1.3};
    int shift = random.nextInt(KEYS.size());
    return IntStream.range(0, count)
        .mapToObj(i -> value(schema, nulls[2 * i / count], shift))
        .toList();
  }

  private Object value(Schema schema, double nulls, int shift) {
    return switch (schema.getType()) {
      case NULL -> null;
      case BOOLEAN -> random.nextBoolean();
      case INT -> random.nextInt(4) == 0 ? random.nextInt() : random.nextInt(9);
      case LONG -> random.nextInt(4) == 0 ? random.nextLong() : (long) random.nextInt(1000);
      case FLOAT -> (random.nextInt(400) - 200) / 4f;
      case DOUBLE -> random.nextGaussian();
      case STRING ->
          random.nextBoolean()
              ? TEXTS.get(random.nextInt(TEXTS.size()))
              : "id-" + random.nextInt(100_000);
      case BYTES ->
          ByteBuffer.wrap(
              BigInteger.valueOf(random.nextLong() >> random.nextInt(64))
                  .remainder(
                      BigInteger.TEN.pow(
                          schema.getLogicalType() instanceof LogicalTypes.Decimal decimal
                              ? decimal.getPrecision()
                              : 20))
                  .toByteArray());
      case FIXED ->
          new GenericData.Fixed(
              schema, new byte[] {(byte) random.nextInt(), 0, (byte) random.nextInt(2)});
      case ENUM ->
          new GenericData.EnumSymbol(schema, schema.getEnumSymbols().get(random.nextInt(2)));
      case UNION ->
          schema.isNullable() && random.nextDouble() < nulls
              ? null
              : value(
                  schema.getTypes().get(random.nextInt(schema.getTypes().size())), nulls, shift);
      case ARRAY ->
          IntStream.range(0, random.nextInt(4))
              .mapToObj(i -> value(schema.getElementType(), nulls, shift))
              .toList();
      case MAP -> {
        Map<String, Object> map = new LinkedHashMap<>();
        for (int i = random.nextInt(4); i > 0; i--)
          map.put(
              random.nextInt(4) == 0
                  ? "rare" + random.nextInt(999)
                  : KEYS.get((shift + random.nextInt(4)) % KEYS.size()),
              value(schema.getValueType(), nulls, shift));
        yield map;
      }
      case RECORD -> {
        GenericRecord record = new GenericData.Record(schema);
        schema.getFields().forEach(f -> record.put(f.pos(), value(f.schema(), nulls, shift)));
        yield record;
      }
    };
  }
}
