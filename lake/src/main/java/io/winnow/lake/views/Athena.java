package io.winnow.lake.views;

import static java.util.stream.Collectors.joining;

import io.winnow.format.schema.Scalar;
import io.winnow.lake.table.Table;
import io.winnow.lake.table.TableSchema;
import java.util.List;

/** Athena: Trino's queries over a table that is defined in Hive's DDL. */
final class Athena extends Trino {
  private final Spark hive =
      new Spark() {
        @Override
        String scalar(Scalar scalar) {
          return scalar.kind().name().contains("TIMESTAMP") ? "TIMESTAMP" : super.scalar(scalar);
        }
      };

  @Override
  String files(String name, Table table, TableSchema schema) {
    List<String> partitions = partitionColumns(schema);
    return "DROP TABLE IF EXISTS "
        + hive.name(name)
        + ";\nCREATE EXTERNAL TABLE "
        + hive.name(name)
        + hive.definitions(schema, List.of())
        + (partitions.isEmpty()
            ? ""
            : "\nPARTITIONED BY ("
                + partitions.stream().map(p -> hive.name(p) + " STRING").collect(joining(", "))
                + ")")
        + "\nSTORED AS PARQUET LOCATION "
        + hive.text(location(table))
        + ";\n"
        + (partitions.isEmpty() ? "" : "MSCK REPAIR TABLE " + hive.name(name) + ";\n");
  }
}
