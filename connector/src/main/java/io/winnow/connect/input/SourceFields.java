package io.winnow.connect.input;

import static java.util.stream.Collectors.joining;

import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.math.NumberUtils;
import org.jspecify.annotations.Nullable;

/**
 * Reads a change's position in its database from Debezium's source fields. Used on the task's
 * thread only.
 */
final class SourceFields {
  private final List<String> sequence;
  private final List<String> logNumber;
  private final List<String> file;
  private final List<String> placeInFile;
  private final List<String> time;
  private final List<String> server;
  private final List<String> connector;
  private final List<List<String>> tableParts;

  /**
   * The parts of the last table's name, and the name itself. They rarely change from one event to
   * the next.
   */
  private final @Nullable Object[] lastParts = new Object[3];

  private ChangeEvent.SourceTable lastTable = new ChangeEvent.SourceTable("", "", "", "");

  private SourceFields(Function<String, List<String>> names) {
    sequence = names.apply("sequence");
    logNumber = Stream.of("lsn", "scn").flatMap(name -> names.apply(name).stream()).toList();
    file = names.apply("file");
    server = names.apply("name");
    connector = names.apply("connector");
    placeInFile = names.apply("pos");
    time = names.apply("ts_ms").subList(0, 1);
    tableParts = Stream.of("db", "schema", "table").map(names).toList();
  }

  static SourceFields inEnvelopes() {
    return new SourceFields(List::of);
  }

  static SourceFields inFlattenedRows() {
    return new SourceFields(name -> List.of("__source_" + name, "__" + name));
  }

  /**
   * A snapshot's row gets no position in the commit order, because a transaction that the snapshot
   * did not see may be older.
   */
  ChangeEvent.Source read(
      Function<String, @Nullable Object> fields,
      boolean isSnapshot,
      ChangeEvent.@Nullable Columns columns) {
    long committedAt = number(first(fields, time));
    boolean isOrdered = !isSnapshot && committedAt != 0;
    return new ChangeEvent.Source(
        isOrdered ? commit(first(fields, sequence)) : 0,
        isOrdered ? position(fields) : 0,
        committedAt,
        isSnapshot,
        table(fields),
        columns);
  }

  /**
   * Parses PostgreSQL's sequence, such as {@code ["24023128","24023240"]}. Its first number is the
   * end of the transaction that committed before this one.
   */
  private static long commit(@Nullable Object sequence) {
    if (!(sequence instanceof String text) || !text.startsWith("[\"")) return 0;
    // StringUtils.substringBetween builds a stream at each call, which is slow for every event.
    int end = text.indexOf('"', 2);
    return end < 0 ? 0 : NumberUtils.toLong(text.substring(2, end));
  }

  private long position(Function<String, @Nullable Object> fields) {
    long position = number(first(fields, logNumber));
    return position == 0 && first(fields, file) instanceof String name
        ? NumberUtils.toLong(StringUtils.substringAfterLast(name, ".")) << 40
            | number(first(fields, placeInFile))
        : position;
  }

  private ChangeEvent.SourceTable table(Function<String, @Nullable Object> fields) {
    boolean isSame = true;
    for (int i = 0; i < lastParts.length; i++) {
      Object part = first(fields, tableParts.get(i));
      isSame &= Objects.equals(part, lastParts[i]);
      lastParts[i] = part;
    }
    if (isSame) return lastTable;
    // Debezium leaves the database out of some of its names.
    String kind = Objects.toString(first(fields, connector), "");
    lastTable =
        new ChangeEvent.SourceTable(
            nameFrom(0),
            Objects.toString(first(fields, server), ""),
            nameFrom(kind.equals("postgresql") ? 1 : 0),
            nameFrom(kind.equals("oracle") ? 1 : 0));
    return lastTable;
  }

  private String nameFrom(int part) {
    return Stream.of(lastParts)
        .skip(part)
        .filter(Objects::nonNull)
        .map(String::valueOf)
        .collect(joining("."));
  }

  private static @Nullable Object first(
      Function<String, @Nullable Object> fields, List<String> names) {
    for (int i = 0; i < names.size(); i++) {
      Object found = fields.apply(names.get(i));
      if (found != null) return found;
    }
    return null;
  }

  private static long number(@Nullable Object value) {
    return value instanceof Number number
        ? number.longValue()
        : value == null ? 0 : NumberUtils.toLong(value.toString());
  }
}
