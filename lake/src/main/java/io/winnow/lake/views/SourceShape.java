package io.winnow.lake.views;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import java.net.URLEncoder;
import java.util.List;
import java.util.Map;

/**
 * The column {@code _kafka_shape}, in which each change event says what its source table looked
 * like. A file cannot tell a null from a column that did not exist yet, and a database changes its
 * columns without sending its rows again. So N_latest compares each row's shape with the newest.
 *
 * <p>A shape is the key's, a semicolon, and then for each column a comma, its URL-encoded name, and
 * {@code :1} if rows from before that column may have a value in it, else {@code :0}.
 */
public final class SourceShape {
  public static final String COLUMN = "_kafka_shape";

  /**
   * The newest and the oldest shape of all events, which a query must have joined under these
   * names.
   */
  static final String NEWEST = "_winnow_newest";

  static final String OLDEST = "_winnow_oldest";

  private final Dialect sql;
  private final String own;
  private final List<String> columns;

  /**
   * The shape is an expression for a row's own, and the columns are all that the view knows of the
   * source.
   */
  SourceShape(Dialect sql, String shape, List<String> columns) {
    this.sql = sql;
    this.columns = columns;
    // Rows from before shapes were stored have the oldest that is known.
    own = "coalesce(" + shape + ", " + OLDEST + ")";
  }

  /** The columns say whether rows from before them may have a value in them. */
  public static String of(String key, Map<String, Boolean> columns) {
    return URLEncoder.encode(key, UTF_8)
        + ";"
        + columns.entrySet().stream()
            .map(column -> entry(column.getKey()) + (column.getValue() ? 1 : 0))
            .collect(joining());
  }

  private static String entry(String column) {
    return "," + URLEncoder.encode(column, UTF_8) + ":";
  }

  private String has(String shape, String entry) {
    return "position(" + sql.text(entry) + " IN " + shape + ") > 0";
  }

  /**
   * Whether the row has a column that the source has lost since, which is what a rename looks like.
   */
  String hasLostAColumn() {
    return "CASE WHEN "
        + own
        + " = "
        + NEWEST
        + " THEN false ELSE "
        + count("position(_column IN " + own + ") > 0 AND position(_column IN " + NEWEST + ") = 0")
        + " > 0 END";
  }

  /** Whether the view knows every column that the source has now. */
  String isKnown() {
    return "length("
        + NEWEST
        + ") - length(replace("
        + NEWEST
        + ", ',', '')) <= "
        + count("position(_column IN " + NEWEST + ") > 0");
  }

  /** How many columns meet a condition on their entry, which it calls _column. */
  private String count(String condition) {
    // Trino takes at most 254 items in a list's constructor.
    String entries =
        sql.split(sql.text(columns.stream().map(SourceShape::entry).collect(joining(" "))), " ");
    return sql.count(entries, "_column", condition);
  }

  /** A condition that ends the query for a row whose key the source can no longer send. */
  String keyCheck() {
    return sql.onlyIf(
        "coalesce(split_part(" + own + ", ';', 1) = split_part(" + NEWEST + ", ';', 1), true)",
        "true",
        "The key of the source table has changed, so older rows cannot be matched with newer ones. Land a new snapshot in a new topics.dir.");
  }

  /**
   * A column's value, or an error where the source's may be another. The flags are {@link
   * #hasLostAColumn} and {@link #isKnown}.
   */
  String checked(String column, String value, String hasLost, String isKnown) {
    String entry = entry(column);
    String dropped =
        sql.onlyIf(
            isKnown,
            "CASE WHEN false THEN " + value + " END",
            "This view is out of date: the source table has new columns, and no longer has "
                + column
                + ". Run winnow views again.");
    String added =
        sql.onlyIf(
            "NOT (" + hasLost + " OR " + has(NEWEST, entry + 1) + ")",
            value,
            "Some rows are from before the source table had "
                + column
                + ", which may have a default or be a renamed column. Have the source send its rows again, as Debezium does in a snapshot.");
    return "CASE WHEN "
        + NEWEST
        + " IS NULL THEN "
        + value
        + " WHEN NOT "
        + has(NEWEST, entry)
        + " THEN "
        + dropped
        + " WHEN "
        + has(own, entry)
        + " THEN "
        + value
        + " ELSE "
        + added
        + " END";
  }
}
