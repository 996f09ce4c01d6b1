package io.winnow.connect.sink;

import static java.util.Objects.requireNonNull;

import io.winnow.connect.config.SinkSettings;
import io.winnow.connect.input.LruCache;
import io.winnow.connect.metrics.TaskMetrics;
import io.winnow.connect.partition.Folders;
import io.winnow.format.Documents;
import io.winnow.format.schema.SplitColumn;
import io.winnow.format.schema.Struct;
import io.winnow.format.shred.KeyHistory;
import io.winnow.format.shred.RecentKeys;
import io.winnow.format.write.SharedSchema;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.table.Table;
import io.winnow.lake.table.TableMetadata;
import io.winnow.lake.table.TableSchema;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.UnaryOperator;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The tables that a task writes to, each the catalog of its files. */
final class Tables {
  private static final Logger LOG = LoggerFactory.getLogger(Tables.class);
  private static final long CHECK_COPIES_MILLIS = 60_000;
  private final SinkSettings settings;
  private final ObjectStore store;
  private final Executor threads;
  private final TaskMetrics metrics;
  private final Map<String, Entry> entries = new LruCache<>(1000);
  private final Map<String, Boolean> reported = new LruCache<>(1000);

  Tables(SinkSettings settings, ObjectStore store, Executor threads, TaskMetrics metrics) {
    this.settings = settings;
    this.store = store;
    this.threads = threads;
    this.metrics = metrics;
  }

  /** By the topic's name as transforms left it. */
  synchronized Entry of(String topic) {
    return entries.computeIfAbsent(
        topic, t -> new Entry(new Table(store, settings.topicsDir + Folders.table(t) + "/")));
  }

  synchronized Set<String> topics() {
    return new HashSet<>(entries.keySet());
  }

  private synchronized void reportOnce(String message) {
    if (reported.put(message, true) == null) LOG.warn(message);
  }

  final class Entry implements SharedSchema {
    final Table table;
    private final TableMetadata metadata;

    private final KeyHistory keyHistory = new RecentKeys();

    private long checkedAt;

    private Entry(Table table) {
      this.table = table;
      metadata = new TableMetadata(table);
    }

    @Override
    public KeyHistory keyHistory() {
      return keyHistory;
    }

    @Override
    public Executor background() {
      return threads;
    }

    @Override
    public Struct update(UnaryOperator<Struct> change) {
      AtomicReference<Struct> before = new AtomicReference<>();
      Struct after =
          metadata
              .update(
                  schema -> {
                    before.set(schema.type());
                    return schema.withType(change.apply(schema.type()));
                  })
              .type();
      if (!after.equals(before.get())) {
        List<SplitColumn> known = SplitColumn.in(requireNonNull(before.get()));
        for (SplitColumn split : SplitColumn.in(after)) {
          if (known.contains(split)) continue;
          metrics.conflicts.increment();
          reportOnce("In " + table.url() + ", " + split.describe());
        }
      }
      return after;
    }

    /** Called before a commit with a file in this folder. */
    synchronized void beforeCommit(String folder, boolean siblings, long now) {
      TableSchema schema =
          metadata.update(known -> known.withFolder(folder).withSiblings(siblings));
      schema.partitions().stream()
          .flatMap(List::stream)
          .filter(name -> !schema.partitionColumns().contains(name))
          .forEach(
              name ->
                  reportOnce(
                      "In "
                          + table.url()
                          + ", the partition "
                          + Documents.quote(name)
                          + " has the name of a column, which Athena refuses. Give it another in partition.names."));
      if (checkedAt != 0 && now - checkedAt > CHECK_COPIES_MILLIS) metadata.checkCopies();
      if (checkedAt == 0 || now - checkedAt > CHECK_COPIES_MILLIS) checkedAt = now;
    }
  }
}
