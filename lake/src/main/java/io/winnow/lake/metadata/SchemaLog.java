package io.winnow.lake.metadata;

import io.winnow.lake.store.NumberedLog;
import java.util.Optional;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * The stored versions of a table's schema, which all its writers share. The schema only grows,
 * unless a column is replaced. Thread-safe; calls that reach the store run one at a time.
 */
public final class SchemaLog {
  /** A schema and its version number. The number is 0 while the table has no stored schema. */
  public record Version(long number, TableSchema schema) {}

  private final NumberedLog log;
  private volatile @Nullable Version known;

  public SchemaLog(TablePath table) {
    log = new NumberedLog(table.store(), table.folder() + "_winnow/metadata/");
  }

  /**
   * Skips the first read for a table whose folder was found empty. If the guess is wrong, it costs
   * one failed write.
   */
  public synchronized void assumeEmpty() {
    if (known == null) known = new Version(0, TableSchema.EMPTY);
  }

  /** Whether no stored version is known, so that the next update reads or writes one. */
  public boolean isUnwritten() {
    Version version = known;
    return version == null || version.number == 0;
  }

  /** Returns the version that was last read or written, if there is one. Never blocks. */
  public @Nullable Version known() {
    return known;
  }

  /** Reads the newest version from the store. */
  public synchronized Version load() {
    Version before = known == null ? new Version(0, TableSchema.EMPTY) : known;
    // This log is never pruned, so two reads can stand in for a listing.
    if (before.number > 0 && !log.has(before.number + 1) && log.has(before.number)) return before;
    NumberedLog.Entry newest = log.newestAfter(before.number);
    if (newest == null && before.number > 0) newest = log.newest();
    // If the metadata has been removed, we keep the schema that we know, and the next update writes
    // it again.
    known =
        newest == null
            ? new Version(0, before.schema)
            : new Version(
                newest.number(), TableSchema.parse(log.url(newest.number()), newest.text()));
    return known;
  }

  /**
   * Returns the last schema from before this many column replacements had been completed. It is
   * empty if that version is gone.
   */
  public Optional<TableSchema> beforeReplacement(int made) {
    TableSchema found = null;
    for (long low = 1, high = load().number; low <= high; ) {
      long middle = (low + high) / 2;
      NumberedLog.Entry entry = log.get(middle);
      TableSchema schema = entry == null ? null : TableSchema.parse(log.url(middle), entry.text());
      if (schema != null && schema.replacements().completedCount() >= made) {
        high = middle - 1;
      } else {
        found = schema;
        low = middle + 1;
      }
    }
    return Optional.ofNullable(found).filter(schema -> schema.replacements().current() != null);
  }

  /**
   * Applies a change to the newest known version and stores the result. If another writer was
   * first, the change is applied again to the newer version.
   */
  public synchronized Version update(UnaryOperator<TableSchema> change) {
    for (Version version = known == null ? load() : known; ; version = load()) {
      TableSchema next = change.apply(version.schema);
      if (next.equals(version.schema) && (version.number > 0 || next.equals(TableSchema.EMPTY)))
        return version;
      if (log.append(version.number + 1, next.text())) {
        known = new Version(version.number + 1, next);
        return known;
      }
    }
  }
}
