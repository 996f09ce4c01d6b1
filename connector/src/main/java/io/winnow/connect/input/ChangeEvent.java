package io.winnow.connect.input;

import io.winnow.format.input.Input;
import io.winnow.lake.change.ChangeKind;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * What a record does to a table that holds each key's current row.
 *
 * @param row null unless it puts one
 * @param before gives the row as it was, if an envelope has that
 * @param envelope null unless the row came in one
 * @param source null unless the record is known to be a database's
 * @param unsent the row's fields that have only a placeholder
 */
public record ChangeEvent(
    ChangeKind kind,
    @Nullable Input row,
    Supplier<@Nullable Input> before,
    @Nullable Input envelope,
    ChangeEvent.@Nullable Source source,
    List<String> unsent,
    Supplier<KafkaKey> key) {
  /**
   * What the database says of it.
   *
   * @param position its place in the database's log; 0 if it has none, as a snapshot's rows do not
   * @param time when it was committed there; 0 if that is not known
   * @param columns null unless it has a row
   */
  public record Source(long position, long time, ChangeEvent.@Nullable Columns columns) {}

  /**
   * The columns of a source table, by name, and those of them that have a default or may not be
   * null. It is one object for as long as they stay the same.
   */
  public record Columns(List<String> all, List<String> defaulted) {}
}
