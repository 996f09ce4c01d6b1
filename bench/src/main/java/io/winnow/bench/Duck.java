package io.winnow.bench;

import io.winnow.format.EnumNames;
import io.winnow.format.page.Codec;
import io.winnow.format.page.PageOptions;
import io.winnow.lake.table.Table;
import io.winnow.lake.table.TableOpener;
import io.winnow.lake.views.Engine;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** An in-memory DuckDB that fetches nothing. */
final class Duck implements AutoCloseable {
  private final Connection db =
      DriverManager.getConnection(
          "jdbc:duckdb:;autoinstall_known_extensions=false;memory_limit=2GB");

  Duck() throws SQLException {}

  static String text(Object text) {
    return "'" + text.toString().replace("'", "''") + "'";
  }

  static String name(String name) {
    return "\"" + name.replace("\"", "\"\"") + "\"";
  }

  /** The options of a COPY that writes Parquet with the same codec. */
  static String parquet(PageOptions pages) {
    return " (format parquet, compression "
        + EnumNames.of(pages.codec().thrift())
        + (pages.codec() == Codec.ZSTD ? ", compression_level " + pages.level() : "")
        + ")";
  }

  /** Defines the views that {@code winnow views} prints. */
  void define(String name, Path location) throws SQLException {
    try (Table table = TableOpener.openAnyPart(location.toString(), Map.of());
        Statement sql = db.createStatement()) {
      sql.execute(table.views(Engine.DUCKDB, name));
    }
  }

  boolean execute(String statement) throws SQLException {
    try (Statement sql = db.createStatement()) {
      return sql.execute(statement);
    }
  }

  List<List<String>> rows(String query) throws SQLException {
    List<List<String>> rows = new ArrayList<>();
    try (Statement sql = db.createStatement();
        ResultSet result = sql.executeQuery(query)) {
      while (result.next()) {
        List<String> row = new ArrayList<>();
        for (int i = 1; i <= result.getMetaData().getColumnCount(); i++)
          row.add(String.valueOf(result.getString(i)));
        rows.add(row);
      }
    }
    return rows;
  }

  @Override
  public void close() throws SQLException {
    db.close();
  }
}
