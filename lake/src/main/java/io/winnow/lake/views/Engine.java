package io.winnow.lake.views;

/** The engines that views are written for. */
public enum Engine {
  DUCKDB,
  SPARK,
  TRINO,
  ATHENA;

  Dialect dialect() {
    return switch (this) {
      case DUCKDB -> new DuckDb();
      case SPARK -> new Spark();
      case TRINO -> new TrinoOnHive();
      case ATHENA -> new Athena();
    };
  }
}
