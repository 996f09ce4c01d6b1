package io.winnow.integration;

import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Arrays;
import java.util.Base64;
import java.util.Date;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.UUID;
import java.util.function.Function;
import org.apache.kafka.connect.data.Decimal;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.SchemaBuilder;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.data.Time;
import org.apache.kafka.connect.data.Timestamp;
import org.jspecify.annotations.Nullable;

/** Each type of Iceberg with each form in which Apache's sink takes a value for it. */
final class GeneratedColumns {
  /** The lossy value is one that Apache's sink would round or cut; null if there is none. */
  record Form(
      String type,
      Schema sent,
      Function<Random, Object> value,
      @Nullable Object lossy,
      String partitionBy) {}

  private static final Schema INT = Schema.OPTIONAL_INT32_SCHEMA;
  private static final Schema LONG = Schema.OPTIONAL_INT64_SCHEMA;
  private static final Schema DOUBLE = Schema.OPTIONAL_FLOAT64_SCHEMA;
  private static final Schema TEXT = Schema.OPTIONAL_STRING_SCHEMA;
  private static final Schema PAIR =
      SchemaBuilder.struct().name("Pair").optional().field("n", TEXT).field("at", LONG).build();

  private GeneratedColumns() {}

  private static long millis(Random random) {
    return 1_700_000_000_000L + random.nextInt(200_000_000);
  }

  private static byte[] bytes(Random random) {
    return new byte[] {(byte) random.nextInt(3), -1, 0, (byte) random.nextInt()};
  }

  private static Object pair(Random random) {
    return new Struct(PAIR).put("n", "" + random.nextInt()).put("at", millis(random));
  }

  private static String map(String key, String value) {
    return "{'type':'map','key-id':ID1,'key':'%s','value-id':ID2,'value':'%s','value-required':false}"
        .formatted(key, value);
  }

  private static Form form(
      String type,
      Schema sent,
      Function<Random, Object> value,
      @Nullable Object lossy,
      String partitionBy) {
    return new Form(
        type.startsWith("{") ? type : "'" + type + "'", sent, value, lossy, partitionBy);
  }

  private static Form form(String type, Schema sent, Function<Random, Object> value) {
    return form(type, sent, value, null, "");
  }

  @SuppressWarnings("JavaUtilDate") // Connect's times are Dates.
  static List<Form> all() {
    Schema timestamp = Timestamp.builder().optional().build();
    return List.of(
        form("boolean", Schema.OPTIONAL_BOOLEAN_SCHEMA, Random::nextBoolean, null, "identity"),
        form("boolean", TEXT, r -> r.nextBoolean() ? "TRUE" : "false", "yes", ""),
        form("int", INT, Random::nextInt, null, "bucket[3]"),
        form("int", LONG, r -> (long) r.nextInt(), 1L << 40, ""),
        form("int", DOUBLE, r -> (double) r.nextInt(1000), 1.5, "truncate[400]"),
        form("int", TEXT, r -> "" + r.nextInt(), "007", ""),
        form("long", INT, Random::nextInt),
        form("long", TEXT, r -> "" + r.nextLong(), null, "bucket[3]"),
        form("float", Schema.OPTIONAL_FLOAT32_SCHEMA, Random::nextFloat),
        form("float", DOUBLE, r -> r.nextInt(1000) / 8.0, Math.PI, ""),
        form("float", TEXT, r -> "" + r.nextFloat()),
        form("double", DOUBLE, Random::nextDouble),
        form("double", LONG, r -> (long) r.nextInt(), (1L << 53) + 1, ""),
        form("double", TEXT, r -> "" + r.nextGaussian()),
        form(
            "decimal(12, 2)",
            TEXT,
            r -> BigDecimal.valueOf(r.nextInt(), 2).toString(),
            "1.005",
            "bucket[3]"),
        form("decimal(9, 3)", DOUBLE, r -> r.nextInt(100_000) / 100.0, 0.12345, ""),
        form("decimal(30, 4)", LONG, Random::nextLong),
        form(
            "decimal(20, 3)",
            Decimal.builder(2).parameter("connect.decimal.precision", "12").optional().build(),
            r -> BigDecimal.valueOf(r.nextInt(), 2)),
        form("string", TEXT, r -> "é" + r.nextInt(30), null, "truncate[2]"),
        form("string", LONG, Random::nextLong),
        form("string", DOUBLE, r -> r.nextInt(1000) / 8.0),
        form("string", Schema.OPTIONAL_BOOLEAN_SCHEMA, Random::nextBoolean, null, "identity"),
        form("string", SchemaBuilder.array(INT).optional().build(), r -> List.of(r.nextInt(), 2)),
        form("uuid", TEXT, r -> new UUID(r.nextLong(), r.nextLong()).toString(), null, "bucket[3]"),
        form("binary", Schema.OPTIONAL_BYTES_SCHEMA, GeneratedColumns::bytes, null, "truncate[1]"),
        form("binary", TEXT, r -> Base64.getEncoder().encodeToString(bytes(r))),
        form("fixed[4]", Schema.OPTIONAL_BYTES_SCHEMA, GeneratedColumns::bytes),
        form("date", INT, r -> 19_000 + r.nextInt(60), null, "month"),
        form(
            "date", TEXT, r -> LocalDate.ofEpochDay(r.nextInt(-400, 400)).toString(), null, "year"),
        form(
            "date",
            org.apache.kafka.connect.data.Date.builder().optional().build(),
            r -> new Date(r.nextInt(30_000) * 86_400_000L)),
        form("time", LONG, r -> (long) r.nextInt(86_400_000)),
        form(
            "time",
            TEXT,
            r -> LocalTime.ofNanoOfDay(r.nextLong(86_400_000_000L) * 1000).toString(),
            "10:00:00.000000001",
            ""),
        form("time", Time.builder().optional().build(), r -> new Date(r.nextInt(86_400_000))),
        form("timestamptz", LONG, GeneratedColumns::millis, null, "day"),
        form("timestamptz", timestamp, r -> new Date(millis(r)), null, "day"),
        form(
            "timestamptz",
            TEXT,
            r ->
                Instant.ofEpochMilli(millis(r))
                    .atOffset(ZoneOffset.ofHours(r.nextInt(-3, 4)))
                    .format(DateTimeFormatter.ISO_OFFSET_DATE_TIME),
            null,
            "day"),
        form(
            "timestamp",
            TEXT,
            r -> Instant.ofEpochMilli(millis(r)).toString().replace('T', ' ').replace("Z", ""),
            null,
            "day"),
        form("timestamp", timestamp, r -> new Date(millis(r))),
        form(
            "{'type':'list','element-id':ID1,'element':'long','element-required':false}",
            SchemaBuilder.array(TEXT).optional().build(),
            r -> Arrays.asList("" + r.nextLong(), null).subList(0, r.nextInt(3))),
        form(
            map("string", "string"),
            SchemaBuilder.map(Schema.STRING_SCHEMA, LONG).optional().build(),
            r -> Map.of("k" + r.nextInt(4), r.nextLong())),
        form(
            map("int", "date"),
            SchemaBuilder.map(Schema.STRING_SCHEMA, INT).optional().build(),
            r -> Map.of("" + r.nextInt(), r.nextInt(20_000))),
        form(
            map("uuid", "double"),
            SchemaBuilder.map(Schema.STRING_SCHEMA, DOUBLE).optional().build(),
            r -> Map.of(new UUID(1, r.nextLong()).toString(), r.nextDouble())),
        form(
            "{'type':'struct','fields':[{'id':ID1,'name':'n','required':true,'type':'int'},{'id':ID2,'name':'at','required':false,'type':'timestamptz'}]}",
            PAIR,
            GeneratedColumns::pair),
        form(
            "{'type':'struct','fields':[{'id':ID1,'name':'a','required':false,'type':'string'}]}",
            SchemaBuilder.map(Schema.STRING_SCHEMA, INT).optional().build(),
            r -> Map.of("a", r.nextInt())));
  }
}
