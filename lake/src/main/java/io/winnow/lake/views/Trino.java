package io.winnow.lake.views;

import static java.util.stream.Collectors.joining;

import io.winnow.format.schema.AvroScalars;
import io.winnow.format.schema.Scalar;
import io.winnow.lake.table.Table;
import io.winnow.lake.table.TableSchema;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.commons.lang3.stream.IntStreams;
import org.jspecify.annotations.Nullable;

/** Trino's Hive connector. */
class Trino extends Dialect {
  @Override
  String scalar(Scalar scalar) {
    return switch (scalar.kind()) {
      case NULL, BOOLEAN -> "BOOLEAN";
      case INT, TIME_MILLIS -> "INTEGER";
      case LONG, TIME_MICROS -> "BIGINT";
      case FLOAT -> "REAL";
      case DOUBLE, DATE -> scalar.kind().name();
      case BYTES, FIXED, UUID -> "VARBINARY";
      case DECIMAL ->
          scalar.precision() > AvroScalars.MAX_PRECISION
              ? "VARBINARY"
              : "DECIMAL(" + scalar.precision() + ", " + scalar.scale() + ")";
      default -> scalar.kind().name().contains("TIMESTAMP") ? "TIMESTAMP" : "VARCHAR";
    };
  }

  @Override
  String listType(String element) {
    return "ARRAY(" + element + ")";
  }

  @Override
  String mapType(String value) {
    return "MAP(VARCHAR, " + value + ")";
  }

  @Override
  String structType(Map<String, String> columns) {
    return "ROW(" + join(columns, ", ", (name, type) -> name(name) + " " + type) + ")";
  }

  @Override
  String struct(Map<String, String> values, String type) {
    return "CAST(ROW(" + String.join(", ", values.values()) + ") AS " + type + ")";
  }

  @Override
  String wholeMap(String residual, Map<String, String> sidecars, String valueType) {
    // An array constructor takes at most 254 arguments.
    String maps =
        IntStreams.range((sidecars.size() + 199) / 200)
            .mapToObj(
                part -> {
                  List<String> keys =
                      sidecars.keySet().stream().skip(200L * part).limit(200).toList();
                  return "map_filter(MAP(CAST(ARRAY["
                      + keys.stream().map(this::text).collect(joining(", "))
                      + "] AS ARRAY(VARCHAR)), ARRAY["
                      + keys.stream().map(sidecars::get).collect(joining(", "))
                      + "]), (_key, _value) -> _value IS NOT NULL)";
                })
            .collect(joining(", "));
    return "map_concat(" + residual + ", " + maps + ")";
  }

  @Override
  String dataRows() {
    return "NOT regexp_like(f.\"$path\", '" + SIBLING + "')";
  }

  @Override
  String lookUp(String map, String key) {
    return "element_at(" + map + ", " + text(key) + ")";
  }

  @Override
  String variantKey(String variant, String key, String valueType) {
    throw new IllegalStateException("Views refuses VARIANT for this engine");
  }

  static String location(Table table) {
    return table.url().startsWith("s3://")
        ? table.store().url(table.folder())
        : "file://" + table.store().url(table.folder());
  }

  @Override
  String files(String name, Table table, TableSchema schema) {
    List<String> partitions = partitionColumns(schema);
    return "DROP TABLE IF EXISTS "
        + name(name)
        + ";\nCREATE TABLE "
        + name(name)
        + definitions(schema, partitions)
        + "\nWITH (format = 'PARQUET', external_location = "
        + text(location(table))
        + (partitions.isEmpty()
            ? ");\n"
            : ", partitioned_by = ARRAY["
                + partitions.stream().map(this::text).collect(joining(", "))
                + "]);\nCALL system.sync_partition_metadata(current_schema, "
                + text(name)
                + ", 'FULL');\n");
  }

  @Override
  @Nullable String guard(String stampUrl, int version, String message) {
    return null;
  }

  @Override
  String onlyIf(String condition, String value, String message) {
    return "CASE WHEN " + condition + " THEN " + value + " ELSE fail(" + text(message) + ") END";
  }
}
