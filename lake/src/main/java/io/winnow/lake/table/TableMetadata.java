package io.winnow.lake.table;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.winnow.format.Documents;
import io.winnow.format.EnumNames;
import io.winnow.format.file.FileAssembler;
import io.winnow.format.layout.FileSchema;
import io.winnow.format.layout.Layout;
import io.winnow.format.page.Bytes;
import io.winnow.format.schema.Struct;
import io.winnow.format.schema.Types;
import io.winnow.lake.store.NumberedLog;
import io.winnow.lake.views.Engine;
import io.winnow.lake.views.Views;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** A table's shared schema, which only grows, and the copies of it that engines read. */
public final class TableMetadata {
  /** Holds the number of the metadata that the copies were made from, and is written last. */
  public static final String STAMP = "_winnow/views/stamp.json";

  private final Table table;
  private final NumberedLog log;
  private volatile @Nullable TableSchema known;
  private long number;
  private long copied;

  public TableMetadata(Table table) {
    this.table = table;
    log = new NumberedLog(table.store(), table.folder() + "_winnow/metadata/", Long.MAX_VALUE);
  }

  /** The schema as last read, or null. Never blocks. */
  public @Nullable TableSchema known() {
    return known;
  }

  public synchronized TableSchema load() {
    TableSchema schema = known;
    if (schema != null && log.last() == number) return schema;
    NumberedLog.Entry newest = log.newest();
    number = newest == null ? 0 : newest.number();
    // If the metadata was removed, what this task knows is written again.
    schema =
        newest != null
            ? TableSchema.parse(log.url(number), newest.text())
            : schema != null ? schema : TableSchema.EMPTY;
    known = schema;
    return schema;
  }

  /** Applies a change that only adds. On return the change, and the copies of it, are stored. */
  public synchronized TableSchema update(UnaryOperator<TableSchema> change) {
    TableSchema schema = known == null ? load() : known;
    for (TableSchema next = change.apply(schema);
        !next.equals(schema) || (number == 0 && !next.equals(TableSchema.EMPTY));
        next = change.apply(schema)) {
      if (log.append(number + 1, next.text())) {
        number++;
        known = next;
        schema = next;
      } else {
        schema = load();
      }
    }
    if (copied != number) checkCopies();
    return requireNonNull(known);
  }

  /**
   * Brings the copies up to date. A stalled task can overwrite them with older ones at any time.
   */
  public synchronized void checkCopies() {
    do {
      TableSchema schema = load();
      if (number == 0) return;
      copies(schema)
          .forEach(
              (key, bytes) -> {
                if (!Arrays.equals(bytes, table.store().get(table.folder() + key)))
                  table.store().put(table.folder() + key, bytes);
              });
      copied = number;
    } while (log.last() > number);
  }

  private Map<String, byte[]> copies(TableSchema schema) {
    Map<String, byte[]> copies = new LinkedHashMap<>();
    Bytes footer = new Bytes(1024);
    // A reader that takes this schema for all files must expect any column to be absent.
    Struct lenient = Types.allOptional(schema.type());
    new FileAssembler(footer).finish(Layout.of(lenient), FileSchema.of(lenient).footer());
    copies.put("_common_metadata", footer.copy());
    for (Engine engine : Engine.values())
      copies.put(
          "_winnow/views/" + EnumNames.of(engine) + ".sql",
          new Views(engine, table, schema, true).sql(Views.defaultName(table)).getBytes(UTF_8));
    copies.put(
        STAMP,
        Documents.create()
            .put("metadata", number)
            .put("views", schema.viewVersion())
            .toString()
            .getBytes(UTF_8));
    return copies;
  }
}
