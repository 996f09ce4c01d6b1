package io.winnow.bench;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.winnow.format.schema.Field;
import io.winnow.format.schema.Sidecar;
import io.winnow.lake.store.Backoff;
import io.winnow.lake.table.IcebergTable;
import io.winnow.lake.table.Table;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.UncheckedIOException;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import org.apache.commons.lang3.Strings;
import org.apache.commons.lang3.function.Failable;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.io.CloseableIterable;

/**
 * Queries a table of events again and again with Iceberg's own reader, while the sink is at work.
 */
final class IcebergQueries implements AutoCloseable {
  private final Supplier<Table> table;
  private final PrintWriter log;
  private final Thread thread = new Thread(this::run);
  private final AtomicLong queries = new AtomicLong();
  private final AtomicLong failures = new AtomicLong();
  private volatile boolean stopped;

  /** The rows, and how many different events they are. */
  record Count(long rows, long events) {}

  /** The table must be there. */
  IcebergQueries(Supplier<Table> table, PrintWriter log) {
    this.table = table;
    this.log = log;
    thread.start();
  }

  private void run() {
    for (long before = 0; !stopped; queries.incrementAndGet()) {
      try {
        Count count = count(table);
        if (count.rows != count.events || count.rows < before)
          throw new IllegalStateException(count + " after " + before + " rows");
        before = count.rows;
      } catch (RuntimeException e) {
        log.println("A query failed: " + e);
        failures.incrementAndGet();
      }
      Backoff.sleep(500);
    }
  }

  /** An event counts only with the tags that it was given. */
  static Count count(Supplier<Table> table) {
    BitSet ids = new BitSet();
    long rows = 0;
    try (Table open = table.get();
        CloseableIterable<Record> records =
            IcebergGenerics.read(((IcebergTable) open).load().api()).select("id", "tags").build()) {
      for (Record record : records) {
        Map<?, ?> tags = whole(record.getField("tags"));
        if (tags.size() == 2 && record.getField("id").toString().equals(tags.get("id")))
          ids.set(Math.toIntExact((Long) record.getField("id")));
        rows++;
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return new Count(rows, ids.cardinality());
  }

  /** A nested map is put together from its members. */
  private static Map<?, ?> whole(Object column) {
    if (!(column instanceof Record members)) return (Map<?, ?>) column;
    Map<Object, Object> map = new HashMap<>((Map<?, ?>) members.getField(Field.RESIDUAL));
    for (int i = 0; i < members.size(); i++) {
      String name = members.struct().fields().get(i).name();
      if (!name.equals(Field.RESIDUAL) && members.get(i) != null)
        map.put(Strings.CS.removeEnd(name, Sidecar.PARTIAL), members.get(i));
    }
    return map;
  }

  void report(ObjectNode result) {
    result.put("queries", queries.get()).put("failed_queries", failures.get());
  }

  @Override
  public void close() {
    stopped = true;
    Failable.run(thread::join);
  }
}
