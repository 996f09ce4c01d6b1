package io.winnow.connect.input;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.winnow.format.BadRecordException;
import io.winnow.format.avro.AvroInput;
import io.winnow.format.avro.AvroPlan;
import io.winnow.format.input.Input;
import io.winnow.format.json.JsonInput;
import io.winnow.format.page.Bytes;
import io.winnow.format.schema.AvroScalars;
import io.winnow.format.settings.Setting;
import io.winnow.format.settings.SettingException;
import io.winnow.format.settings.WriterSettings;
import java.nio.ByteBuffer;
import java.util.EnumSet;
import java.util.HexFormat;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.function.LongSupplier;
import org.apache.avro.Schema;
import org.apache.kafka.connect.errors.ConnectException;
import org.apache.kafka.connect.header.Header;
import org.apache.kafka.connect.sink.SinkRecord;
import org.jspecify.annotations.Nullable;

/** Turns what a converter hands over into the writer's input. */
public final class Decoder {
  public enum Compatibility {
    NONE,
    BACKWARD,
    FORWARD,
    FULL
  }

  static final Setting<Optional<Schema>> SCHEMA =
      new Setting<>(
          "value.schema",
          Setting.Display.TEXT,
          "",
          s -> {
            try {
              return s.isEmpty()
                  ? Optional.empty()
                  : Optional.of(AvroScalars.parse(AvroScalars.parser(), s));
            } catch (BadRecordException e) {
              throw new IllegalArgumentException("it is " + e.getMessage(), e);
            }
          },
          "The Avro schema of values that are plain Avro bytes, with no schema id before them.");
  static final Setting<String> ID_HEADER =
      Setting.text(
          "schema.id.header",
          "__value_schema_id",
          "A header that, where present, holds the schema's id or GUID in place of the value's first bytes. Needs header.converter=ByteArrayConverter.");
  static final Setting<Compatibility> COMPATIBILITY =
      Setting.choice(
          "schema.compatibility",
          Compatibility.NONE,
          "Compatible versions always share a file, and no field is dropped. With backward or full, older records also get the defaults of fields that the newest version added.");
  static final Setting<Boolean> OPTIONAL_KEYS =
      Setting.flag(
          "allow.optional.map.keys",
          true,
          "Stores a Connect map with optional string keys as a map, not as pairs. With Confluent's format.class the default is false.");
  public static final List<Setting<?>> SETTINGS =
      List.of(SCHEMA, ID_HEADER, COMPATIBILITY, OPTIONAL_KEYS);
  private static final int CACHED = 1000;
  private static final int CACHED_IDS = 5000;
  private static final long UNKNOWN_ID_MILLIS = 5000;

  private record Failure(BadRecordException error, long until) {}

  /** What a registry is asked for. */
  private record SchemaId(String topic, boolean isKey, Object id) {}

  private record Converted(StructEncoder encoder, AvroPlan plan) {}

  private final WriterSettings settings;
  private final LongSupplier clock;
  private final @Nullable SchemaRegistry registry;
  private final @Nullable AvroPlan fixedPlan;
  private final String idHeader;
  private final boolean optionalKeys;
  private final @Nullable Defaults defaults;

  private final Map<SchemaId, AvroPlan> byId = new LruCache<>(CACHED_IDS);
  private final Map<SchemaId, Failure> badIds = new LruCache<>(CACHED);
  private final Map<String, AvroPlan> byText = new LruCache<>(CACHED);
  private final IdentityHashMap<org.apache.kafka.connect.data.Schema, Converted> converted =
      new IdentityHashMap<>();
  private final Bytes scratch = new Bytes(1024);

  public Decoder(Map<String, String> config, WriterSettings settings, LongSupplier clock) {
    this.settings = settings;
    this.clock = clock;
    RegistrySettings access = new RegistrySettings(config);
    registry = access.urls().isEmpty() ? null : new SchemaRegistry(access, clock);
    try {
      fixedPlan = SCHEMA.get(config).map(schema -> new AvroPlan(schema, settings)).orElse(null);
    } catch (BadRecordException e) {
      throw new SettingException(SCHEMA.name(), String.valueOf(e.getMessage()));
    }
    idHeader = ID_HEADER.get(config);
    optionalKeys = OPTIONAL_KEYS.isSet(config) ? OPTIONAL_KEYS.get(config) : !settings.confluent;
    defaults =
        EnumSet.of(Compatibility.BACKWARD, Compatibility.FULL).contains(COMPATIBILITY.get(config))
            ? new Defaults(settings)
            : null;
  }

  public static boolean readsBytes(Map<String, String> config) {
    return SCHEMA.isSet(config) || usesRegistry(config);
  }

  public static boolean usesRegistry(Map<String, String> config) {
    return !SCHEMA.isSet(config) && !new RegistrySettings(config).urls().isEmpty();
  }

  /** The record's value, which is not null. */
  public Input value(SinkRecord record) {
    Object value = record.value();
    if (value instanceof byte[] bytes) {
      if (fixedPlan != null) return new AvroInput(fixedPlan, bytes, 0);
      Header header = record.headers().isEmpty() ? null : record.headers().lastWithName(idHeader);
      Object id = header == null ? prefixId(bytes) : headerId(header.value());
      return filled(
          record.topic(),
          framed(new SchemaId(record.originalTopic(), false, id), bytes, header == null ? 5 : 0),
          id instanceof Integer rank ? rank : null);
    }
    return record.valueSchema() == null
        ? new JsonInput(value)
        : filled(
            record.topic(), connect(record.valueSchema(), value), record.valueSchema().version());
  }

  private AvroInput filled(String topic, AvroInput input, @Nullable Integer rank) {
    return defaults == null || rank == null ? input : defaults.fill(topic, input, rank);
  }

  /** A key in the wire format: a zero, a schema id, and Avro. */
  AvroInput wireKey(String topic, byte[] bytes) {
    return framed(new SchemaId(topic, true, prefixId(bytes)), bytes, 5);
  }

  private AvroInput framed(SchemaId id, byte[] bytes, int from) {
    AvroPlan plan = plan(id);
    if (plan.schema().getType() != Schema.Type.BYTES) return new AvroInput(plan, bytes, from);
    // For this one schema, Confluent's serializer writes the value with no length before it.
    scratch.clear().writeZigzag(bytes.length - from);
    scratch.write(bytes, from, bytes.length - from);
    return new AvroInput(plan, scratch.copy(), 0);
  }

  private Object prefixId(byte[] bytes) {
    if (registry == null)
      throw new ConnectException(
          "records arrive as bytes, so schema.registry.url or value.schema must be set");
    if (bytes.length > 0 && bytes[0] != 0)
      throw new BadRecordException(
          "wrong magic byte 0x"
              + HexFormat.of().toHexDigits(bytes[0])
              + ": the registry's wire format starts with 0");
    if (bytes.length < 5)
      throw new BadRecordException(
          "the record is truncated: " + bytes.length + " bytes cannot hold a schema id");
    return Integer.reverseBytes(Bytes.intAt(bytes, 1));
  }

  private Object headerId(@Nullable Object value) {
    if (value instanceof Number number) return number.intValue();
    if (value instanceof byte[] bytes) {
      ByteBuffer id = ByteBuffer.wrap(bytes);
      if (new String(bytes, UTF_8).matches("\\d{1,9}"))
        return Integer.valueOf(new String(bytes, UTF_8));
      if (bytes.length == 17 && bytes[0] == 1) return new UUID(id.getLong(1), id.getLong(9));
      if (bytes.length == 4 || ((bytes.length == 5 || bytes.length == 8) && bytes[0] == 0))
        return id.getInt(bytes.length - 4);
    }
    throw new BadRecordException(
        "the header "
            + idHeader
            + " holds no schema id; a binary one needs header.converter=org.apache.kafka.connect.converters.ByteArrayConverter");
  }

  private AvroPlan plan(SchemaId id) {
    AvroPlan plan = byId.get(id);
    if (plan != null) return plan;
    if (registry == null)
      throw new ConnectException(
          "records name their schema by id, so schema.registry.url must be set");
    Failure failure = badIds.get(id);
    if (failure != null && clock.getAsLong() < failure.until) throw failure.error;
    try {
      plan = plan(registry.fetch(id.topic + (id.isKey ? "-key" : "-value"), id.id));
    } catch (BadRecordException e) {
      badIds.put(id, new Failure(e, clock.getAsLong() + UNKNOWN_ID_MILLIS));
      throw e;
    }
    byId.put(id, plan);
    return plan;
  }

  AvroPlan plan(Schema schema) {
    return byText.computeIfAbsent(schema.toString(), text -> new AvroPlan(schema, settings));
  }

  /** A value with a Connect schema. It becomes Avro bytes, so both paths give the same columns. */
  AvroInput connect(org.apache.kafka.connect.data.Schema schema, Object value) {
    Converted known = converted.get(schema);
    if (known == null) {
      // Converters reuse their schema objects; a transform that does not must not fill the heap.
      if (converted.size() >= CACHED) converted.clear();
      StructEncoder encoder = new ConnectSchemas(optionalKeys).root(schema);
      known = new Converted(encoder, plan(encoder.schema()));
      converted.put(schema, known);
    }
    known.encoder.encode(value, scratch.clear());
    return new AvroInput(known.plan, scratch.copy(), 0);
  }
}
