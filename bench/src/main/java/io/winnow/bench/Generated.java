package io.winnow.bench;

import io.winnow.format.avro.AvroFiles;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Function;
import org.apache.avro.Schema;
import org.apache.avro.SchemaBuilder;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.generic.GenericRecordBuilder;

/** Seeded data sets of shapes that the real ones lack. */
final class Generated {
  private static final Schema TAGGED =
      SchemaBuilder.record("Tagged")
          .fields()
          .requiredLong("id")
          .name("tags")
          .type()
          .map()
          .values()
          .stringType()
          .noDefault()
          .endRecord();

  private Generated() {}

  /** Maps with about 20 of 30 keys, in an order of their own, as hash maps give. */
  static DataSet repeatedKeys(String name, String prefix, int count) {
    return maps(name, count, random -> prefix + random.nextInt(30));
  }

  static DataSet noHotKeys(int count) {
    return maps("no hot keys", count, random -> "key-" + random.nextInt(50_000));
  }

  private static DataSet maps(String name, int count, Function<Random, String> key) {
    Random random = new Random(1);
    List<byte[]> records = new ArrayList<>();
    for (long id = 0; id < count; id++) {
      Map<String, String> tags = new LinkedHashMap<>();
      for (int i = 0; i < 30; i++)
        tags.put(key.apply(random), "value-" + random.nextInt(1 << random.nextInt(10)));
      records.add(
          AvroFiles.encode(
              TAGGED, new GenericRecordBuilder(TAGGED).set("id", id).set("tags", tags).build()));
    }
    return new DataSet(name, TAGGED, records);
  }

  /** Optional strings and longs, of which the same 40 are filled in every record. */
  static DataSet wide(int columns, int count) {
    SchemaBuilder.FieldAssembler<Schema> fields = SchemaBuilder.record("Wide").fields();
    int gap = columns / 40;
    for (int i = 0; i < columns; i++)
      fields = i / gap % 2 == 0 ? fields.optionalString("c" + i) : fields.optionalLong("c" + i);
    Schema schema = fields.endRecord();
    Random random = new Random(1);
    List<byte[]> records = new ArrayList<>();
    for (int n = 0; n < count; n++) {
      GenericRecord record = new GenericData.Record(schema);
      for (int i = 0; i < 40; i++)
        record.put(
            i * gap,
            i % 2 == 0 ? "value-" + random.nextInt(500) : (Object) (long) random.nextInt(100_000));
      records.add(AvroFiles.encode(schema, record));
    }
    return new DataSet(columns + " columns", schema, records);
  }
}
