package io.winnow.integration.oracle;

import io.winnow.format.EnumNames;
import io.winnow.format.json.JsonLines;
import io.winnow.integration.TrinoRows;
import io.winnow.integration.stack.TrinoServer;
import java.util.List;

/** A stranger's table of folders is an external table with the columns of the records' schema. */
record TrinoReader(TrinoServer trino) implements Reader {
  @Override
  public List<Way> ways() {
    return List.of(Way.values());
  }

  @Override
  public List<List<Answer>> answer(List<Reading> readings) {
    return readings.stream().map(this::answer).toList();
  }

  private List<Answer> answer(Reading reading) {
    String name = reading.landed().name() + "_" + EnumNames.of(reading.way());
    String catalog = reading.way() == Way.ICEBERG ? "iceberg" : "tree";
    trino.run(
        catalog,
        switch (reading.way()) {
          case VIEWS -> reading.landed().winnow("views", "--engine", "trino", "--name", name);
          case ICEBERG ->
              "CALL system.register_table('lake', '" + name + "', '" + reading.path() + "')";
          default ->
              "CREATE TABLE "
                  + name
                  + " "
                  + reading.landed().scenario().root.trino().substring("ROW".length())
                  + " WITH (format = 'PARQUET', external_location = 'file://"
                  + reading.path()
                  + "')";
        });
    return reading.sql(Query.Dialect.TRINO, name).stream()
        .map(sql -> Answer.of(() -> rows(catalog, sql)))
        .toList();
  }

  private List<Object> rows(String catalog, String sql) {
    if (!sql.startsWith("SELECT * "))
      return trino.run(catalog, sql).rows().stream()
          .map(row -> JsonLines.parse(row.toString()))
          .toList();
    return TrinoRows.of(trino, catalog, "", sql.substring("SELECT * FROM ".length()));
  }
}
