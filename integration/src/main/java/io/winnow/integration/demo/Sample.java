package io.winnow.integration.demo;

import io.winnow.format.avro.AvroFiles;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.apache.avro.LogicalTypes;
import org.apache.avro.Schema;
import org.apache.avro.SchemaBuilder;
import org.apache.avro.file.DataFileWriter;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.generic.GenericRecordBuilder;

/**
 * Generated web requests with a map of headers. The schema also has 200 details, of which five are
 * used, and a struct for each of 20 kinds of event, of which one is.
 */
public final class Sample {
  private static final Schema EVENT =
      withTexts(SchemaBuilder.record("Event").fields(), "part_", 10).endRecord();

  private Sample() {}

  private static SchemaBuilder.FieldAssembler<Schema> withTexts(
      SchemaBuilder.FieldAssembler<Schema> fields, String prefix, int count) {
    for (int i = 0; i < count; i++) fields = fields.optionalString(prefix + i);
    return fields;
  }

  private static Schema schema() {
    SchemaBuilder.FieldAssembler<Schema> fields =
        SchemaBuilder.record("Request")
            .fields()
            .requiredLong("id")
            .name("time")
            .type(LogicalTypes.timestampMillis().addToSchema(Schema.create(Schema.Type.LONG)))
            .noDefault()
            .requiredInt("status")
            .name("headers")
            .type()
            .map()
            .values()
            .stringType()
            .noDefault();
    for (int i = 0; i < 20; i++) fields = fields.name("event_" + i).type().optional().type(EVENT);
    return withTexts(fields, "detail_", 200).endRecord();
  }

  public static AvroFiles.Content generate(int count) {
    Schema schema = schema();
    Random random = new Random(1);
    List<byte[]> records = new ArrayList<>();
    for (int i = 0; i < count; i++) {
      Map<String, String> headers = new LinkedHashMap<>();
      headers.put("host", "shop" + random.nextInt(20) + ".example");
      headers.put(
          "content-type",
          List.of("text/html", "application/json", "image/png").get(random.nextInt(3)));
      headers.put("content-length", Integer.toString(random.nextInt(50_000)));
      headers.put(
          "user-agent", "Mozilla/5.0 (X11; Linux x86_64) Browser/" + (100 + random.nextInt(30)));
      if (random.nextBoolean())
        headers.put("accept-language", List.of("en", "de", "ja", "pt").get(random.nextInt(4)));
      if (random.nextInt(4) == 0)
        headers.put("referer", "https://shop.example/item/" + random.nextInt(500));
      if (random.nextInt(10) == 0) headers.put("x-experiment-" + random.nextInt(5000), "on");
      GenericRecordBuilder request =
          new GenericRecordBuilder(schema)
              .set("id", (long) i)
              .set("time", 1_780_000_000_000L + 25L * i + random.nextInt(25))
              .set("status", random.nextInt(20) == 0 ? 404 : 200)
              .set("headers", headers)
              .set("detail_" + random.nextInt(5), "value " + random.nextInt(10));
      if (random.nextInt(10) == 0)
        request.set(
            "event_0",
            new GenericRecordBuilder(EVENT).set("part_" + random.nextInt(10), "on").build());
      records.add(AvroFiles.encode(schema, request.build()));
    }
    return new AvroFiles.Content(schema, records);
  }

  public static Path write(Path file, int count) throws IOException {
    AvroFiles.Content sample = generate(count);
    try (DataFileWriter<Object> out =
        new DataFileWriter<>(new GenericDatumWriter<>()).create(sample.schema(), file.toFile())) {
      for (byte[] record : sample.records()) out.appendEncoded(ByteBuffer.wrap(record));
    }
    return file;
  }
}
