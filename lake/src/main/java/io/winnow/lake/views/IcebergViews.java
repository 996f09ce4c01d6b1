package io.winnow.lake.views;

import static java.util.stream.Collectors.joining;

import io.winnow.format.FormatException;
import io.winnow.format.layout.LayoutJson;
import io.winnow.format.schema.Field;
import io.winnow.format.schema.Scalar;
import io.winnow.format.schema.Struct;
import io.winnow.format.schema.Types;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.apache.commons.lang3.StringUtils;

/**
 * The SQL of two views over an Iceberg table N: N_whole has whole maps where the table has
 * residuals and one column for a field that is split by type, and N_keys a column for each hot key.
 * A whole map fails once the table's newest snapshot has counted more keys than the view knows.
 */
public final class IcebergViews {
  public static final String WHOLE = "_whole";
  public static final String KEYS = "_keys";

  private final Dialect sql;
  private final boolean isSpark;
  private final List<String> table;
  private final Struct type;

  /** The type has the table's names as its columns. The table is given by the parts of its name. */
  public IcebergViews(Engine engine, List<String> table, Struct type) {
    if (engine == Engine.DUCKDB)
      throw new FormatException(
          "Winnow writes an Iceberg table's views for spark, trino and athena");
    this.table = table;
    this.type = type;
    isSpark = engine == Engine.SPARK;
    sql = isSpark ? new Spark() : new TrinoOnIceberg();
  }

  private static final class TrinoOnIceberg extends Trino {
    @Override
    String scalar(Scalar scalar) {
      return switch (scalar.kind()) {
        case TIME_MICROS -> "TIME(6)";
        case TIMESTAMP_MICROS -> "TIMESTAMP(6) WITH TIME ZONE";
        case LOCAL_TIMESTAMP_MICROS -> "TIMESTAMP(6)";
        case UUID -> "UUID";
        default -> super.scalar(scalar);
      };
    }
  }

  /** The entries of a snapshot's summary by which views tell that they are out of date. */
  public static Map<String, String> summary(Struct type) {
    return LayoutJson.shredded(type).stream()
        .filter(map -> Types.last(map).layout().hasResidual())
        .collect(
            Collectors.toMap(
                IcebergViews::counter, map -> Integer.toString(Types.last(map).sidecars().size())));
  }

  private static String counter(List<Field> map) {
    return "winnow.keys." + ViewColumns.idOf(map);
  }

  /** The queries of the views that the table needs, by what their names end in. */
  public Map<String, String> queries() {
    ViewColumns columns =
        new ViewColumns(
            sql,
            type,
            false,
            (map, path) ->
                sql.onlyIf(
                    "g.keys_"
                        + ViewColumns.idOf(path)
                        + " <= "
                        + Types.last(path).sidecars().size(),
                    map,
                    "This view is out of date: "
                        + Types.dotted(path)
                        + " has new hot keys. Run winnow views again."));
    String from = "\nFROM " + table.stream().map(sql::name).collect(joining(".")) + " f";
    Map<String, String> queries = new LinkedHashMap<>();
    UnaryOperator<String> withRest = select -> select + from + counts();
    if (!summary(type).isEmpty() || JoinedColumns.count(type) > 0)
      queries.put(WHOLE, columns.query(columns.whole(), withRest));
    if (LayoutJson.shredded(type).stream().anyMatch(map -> !Types.last(map).sidecars().isEmpty())
        && !columns.keys().isEmpty()) queries.put(KEYS, columns.query(columns.keys(), withRest));
    LatestRows.of(type)
        .ifPresent(
            latest ->
                queries.put(
                    LatestRows.SUFFIX,
                    latest.query(sql, "(" + columns.query(columns.whole(), withRest) + ")")));
    return queries;
  }

  /** Statements that make those views. */
  public String statements(String name) {
    return queries().isEmpty()
        ? Dialect.comment(
            "This table has no hot keys, split fields or record keys, and needs no view.")
        : Dialect.join(
            queries(),
            "",
            (suffix, query) ->
                sql.createView() + sql.name(name + suffix) + " AS\n" + query + ";\n");
  }

  /** Joins one row, with each map's count of keys in the newest snapshot that has one. */
  private String counts() {
    if (summary(type).isEmpty()) return "";
    List<String> snapshots = new ArrayList<>(table);
    if (isSpark) snapshots.add("snapshots");
    else snapshots.set(table.size() - 1, Types.last(table) + "$snapshots");
    return summary(type).keySet().stream()
        .sorted()
        .map(
            counter -> {
              String count = sql.lookUp("summary", counter);
              return "coalesce(max_by(CAST("
                  + count
                  + " AS INTEGER), committed_at) FILTER (WHERE "
                  + count
                  + " IS NOT NULL), 0) AS keys_"
                  + StringUtils.substringAfterLast(counter, ".");
            })
        .collect(
            joining(
                ",\n  ",
                "\nCROSS JOIN (SELECT ",
                " FROM " + snapshots.stream().map(sql::name).collect(joining(".")) + ") g"));
  }
}
