package io.winnow.connect.input;

import io.winnow.format.avro.AvroInput;
import io.winnow.format.avro.AvroPlan;
import io.winnow.format.page.Bytes;
import io.winnow.format.schema.AvroScalars;
import io.winnow.format.settings.WriterSettings;
import java.util.IdentityHashMap;
import java.util.Map;
import org.apache.avro.Schema;

/** Values with a Connect schema. They become Avro bytes, so both paths give the same columns. */
final class StructValues {
  private static final int CACHED = 1000;

  private record Converted(StructEncoder encoder, AvroPlan plan) {}

  private final WriterSettings settings;
  private final boolean optionalKeys;
  private final Map<String, AvroPlan> byText = new LruCache<>(CACHED);
  private final IdentityHashMap<org.apache.kafka.connect.data.Schema, Converted> converted =
      new IdentityHashMap<>();
  private final Bytes scratch = new Bytes(1024);

  StructValues(WriterSettings settings, boolean optionalKeys) {
    this.settings = settings;
    this.optionalKeys = optionalKeys;
  }

  /** Equal schemas get one plan, and so share files cheaply. Any thread may call this. */
  synchronized AvroPlan plan(Schema schema) {
    return byText.computeIfAbsent(schema.toString(), text -> new AvroPlan(schema, settings));
  }

  AvroInput of(org.apache.kafka.connect.data.Schema schema, Object value) {
    Converted known = converted.get(schema);
    if (known == null) {
      // Converters reuse their schema objects; a transform that does not must not fill the heap.
      if (converted.size() >= CACHED) converted.clear();
      StructEncoder encoder =
          new ConnectSchemas(
                  optionalKeys,
                  settings.rules.uniformColumns() && !settings.confluent
                      ? AvroScalars.MAX_PRECISION
                      : ConnectScalars.CONFLUENT_PRECISION)
              .root(schema);
      known = new Converted(encoder, plan(encoder.schema()));
      converted.put(schema, known);
    }
    known.encoder.encode(value, scratch.clear());
    return new AvroInput(known.plan, scratch.copy(), 0);
  }
}
