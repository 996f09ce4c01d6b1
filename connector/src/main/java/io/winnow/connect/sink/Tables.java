package io.winnow.connect.sink;

import io.winnow.connect.config.SinkSettings;
import io.winnow.connect.input.LruCache;
import io.winnow.connect.metrics.TaskMetrics;
import io.winnow.connect.partition.Folders;
import io.winnow.format.Documents;
import io.winnow.format.schema.Struct;
import io.winnow.format.schema.Widen;
import io.winnow.format.shred.HotKeys;
import io.winnow.format.write.SharedSchema;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.table.Table;
import io.winnow.lake.table.TableMetadata;
import io.winnow.lake.table.TableSchema;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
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
    private final AtomicReference<@Nullable CompletableFuture<?>> loading = new AtomicReference<>();
    private Struct lastFile = Struct.EMPTY;
    private long checkedAt;

    private Entry(Table table) {
      this.table = table;
      metadata = new TableMetadata(table);
    }

    @Override
    public boolean isReady() {
      if (metadata.known() != null) return true;
      CompletableFuture<?> load = loading.get();
      if (load == null) loading.set(CompletableFuture.runAsync(metadata::load, threads));
      else if (load.isDone()) load.join();
      return false;
    }

    @Override
    public Struct known() {
      return Objects.requireNonNullElseGet(metadata.known(), metadata::load).type();
    }

    @Override
    public int minSightings() {
      return 8;
    }

    @Override
    public CompletableFuture<Struct> claimLater(Struct file) {
      return CompletableFuture.supplyAsync(() -> claim(file), threads);
    }

    @Override
    public synchronized Struct claim(Struct file) {
      if (file.equals(lastFile)) return known();
      Struct claimed =
          metadata
              .update(
                  schema -> {
                    Struct widened = HotKeys.claim(schema.type(), file, settings.writer);
                    if (!widened.equals(schema.type()))
                      Widen.conflict(schema.type(), file)
                          .ifPresent(
                              conflict -> {
                                metrics.conflicts.increment();
                                reportOnce(
                                    "In "
                                        + table.url()
                                        + ", "
                                        + conflict
                                        + ". The new values get a column of their own, named after their type.");
                              });
                    return schema.withType(widened);
                  })
              .type();
      lastFile = file;
      return claimed;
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
