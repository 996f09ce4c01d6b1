package io.winnow.lake.views;

import static java.util.stream.Collectors.joining;

import io.winnow.format.schema.Field;
import io.winnow.format.schema.Scalar;
import io.winnow.format.schema.Struct;
import io.winnow.format.schema.Types;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** The view N_latest, which has each key's current row. */
public final class LatestRows {
  public static final String SUFFIX = "_latest";
  public static final Field DELETED =
      new Field("_kafka_deleted", Scalar.of(Scalar.Kind.BOOLEAN), true);

  private static final String KEY = "_kafka_key";
  private static final String OFFSET = "_kafka_offset";
  private static final String PARTITION = "_kafka_partition";
  private static final String TIMESTAMP = "_kafka_timestamp";

  private final Struct type;

  private LatestRows(Struct type) {
    this.type = type;
  }

  /** Empty unless the table has keys, offsets and a sign of deletes, each in one column. */
  public static Optional<LatestRows> of(Struct type) {
    LatestRows rows = new LatestRows(type);
    return rows.has(KEY)
            && rows.has(OFFSET)
            && (rows.has(DELETED.name()) || rows.isEnvelope() || rows.has("__deleted"))
        ? Optional.of(rows)
        : Optional.empty();
  }

  private List<Field> named(String name) {
    return type.fields().stream().filter(field -> field.name().equals(name)).toList();
  }

  private boolean has(String name) {
    return named(name).size() == 1;
  }

  /** Whether the records are Debezium's change events. */
  private boolean isEnvelope() {
    return has("op") && has("source") && (has("before") || has("after"));
  }

  /** The paths of its columns: the row after a change, and Kafka's own fields. */
  public List<List<Field>> columns() {
    Field after =
        isEnvelope() && has("after") && named("after").get(0).type() instanceof Struct
            ? named("after").get(0)
            : null;
    Map<String, List<Field>> columns = new LinkedHashMap<>();
    if (after != null)
      ((Struct) after.type())
          .fields()
          .forEach(field -> columns.putIfAbsent(field.valueId(), List.of(after, field)));
    for (Field field : type.fields())
      if (!field.name().equals(DELETED.name())
          && (after == null || field.name().startsWith("_kafka_")))
        columns.putIfAbsent(field.valueId(), List.of(field));
    return List.copyOf(columns.values());
  }

  /** The rows are those of a relation that has the table's logical schema. */
  String query(Dialect sql, String relation) {
    UnaryOperator<String> column = name -> "r." + sql.name(sql.shownAs(named(name).get(0)));
    String rows = "SELECT r.* FROM " + relation + " r WHERE " + column.apply(KEY) + " IS NOT NULL";
    String order = column.apply(OFFSET) + " DESC";
    if (has(PARTITION) && has(TIMESTAMP)) {
      // A key moves when a topic gets more partitions, and offsets only compare within one.
      String place =
          Stream.of("_kafka_topic", PARTITION).filter(this::has).map(column).collect(joining(", "));
      rows =
          "SELECT r.*, max("
              + column.apply(TIMESTAMP)
              + ") OVER (PARTITION BY "
              + column.apply(KEY)
              + ", "
              + place
              + ") AS _winnow_time FROM ("
              + rows
              + ") r";
      order = "r._winnow_time DESC NULLS LAST, " + place + ", " + order;
    }
    List<String> conditions = new ArrayList<>(List.of("r._winnow_rank = 1"));
    if (has(DELETED.name())) conditions.add(column.apply(DELETED.name()) + " IS NULL");
    if (isEnvelope()) conditions.add(column.apply("op") + " IS DISTINCT FROM 'd'");
    if (has("__deleted"))
      conditions.add(
          "CAST("
              + column.apply("__deleted")
              + " AS "
              + sql.scalar(Scalar.of(Scalar.Kind.STRING))
              + ") IS DISTINCT FROM 'true'");
    return "SELECT "
        + columns().stream()
            .map(
                path ->
                    path.stream()
                            .map(field -> sql.name(sql.shownAs(field)))
                            .collect(joining(".", "r.", ""))
                        + " AS "
                        + sql.name(sql.shownAs(Types.last(path))))
            .collect(joining(",\n  "))
        + "\nFROM (SELECT r.*, row_number() OVER (PARTITION BY "
        + column.apply(KEY)
        + " ORDER BY "
        + order
        + ") AS _winnow_rank\nFROM ("
        + rows
        + ") r) r\nWHERE "
        + String.join(" AND ", conditions);
  }
}
