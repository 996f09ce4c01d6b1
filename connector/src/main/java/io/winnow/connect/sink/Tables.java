package io.winnow.connect.sink;

import static java.util.Objects.requireNonNull;

import io.winnow.connect.config.SinkSettings;
import io.winnow.connect.input.LruCache;
import io.winnow.connect.metrics.TaskMetrics;
import io.winnow.connect.partition.Folders;
import io.winnow.lake.commit.CommitLog;
import io.winnow.lake.commit.Partition;
import io.winnow.lake.iceberg.catalog.IcebergCatalog;
import io.winnow.lake.iceberg.catalog.IcebergSettings;
import io.winnow.lake.iceberg.catalog.TableName;
import io.winnow.lake.iceberg.write.IcebergTarget;
import io.winnow.lake.iceberg.write.PartitionTerm;
import io.winnow.lake.iceberg.write.TableCreation;
import io.winnow.lake.metadata.SchemaLog;
import io.winnow.lake.metadata.TablePath;
import io.winnow.lake.store.Backoff;
import io.winnow.lake.store.ObjectStore;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.function.LongSupplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The tables that a task has written to lately. Safe for several threads, and never waits long. */
final class Tables {
  private static final Logger LOG = LoggerFactory.getLogger(Tables.class);

  private final Function<String, LiveTable> opener;
  private final Map<String, LiveTable> byTopic = new LruCache<>(1000);

  private final AtomicLong recoveries = new AtomicLong();
  private final SinkSettings settings;
  private final ObjectStore store;
  private final @Nullable IcebergCatalog catalog;
  private final IcebergTarget.Patience patience;
  private final LongSupplier clock;

  /** There is a catalog if the tables are Iceberg's. */
  Tables(
      SinkSettings settings,
      Folders folders,
      ObjectStore store,
      @Nullable IcebergCatalog catalog,
      TaskThreads threads,
      LongSupplier clock,
      TaskMetrics metrics) {
    this.settings = settings;
    this.store = store;
    this.catalog = catalog;
    this.clock = clock;
    patience =
        (attempt, failure) -> {
          metrics.retries.increment();
          LOG.warn("Will try the catalog again: {}", failure.toString());
          threads.sleep(Backoff.millis(settings.backoffMillis, attempt));
        };
    opener =
        name -> {
          TablePath table = new TablePath(store, folderOf(name));
          SchemaLog schemas = new SchemaLog(table);
          return new LiveTable(
              table,
              schemas,
              target(name, schemas),
              settings,
              folders,
              threads,
              recoveries::get,
              metrics);
        };
  }

  /** Is told after each fence, so that every table's schema is read again before its next use. */
  void recovered() {
    recoveries.incrementAndGet();
  }

  private String folderOf(String name) {
    return settings.topicsDir + Folders.table(name) + "/";
  }

  TableName nameOf(String name) {
    return new TableName(requireNonNull(settings.iceberg).identifier(name), folderOf(name));
  }

  private @Nullable IcebergTarget target(String name, SchemaLog schemas) {
    IcebergSettings iceberg = settings.iceberg;
    if (iceberg == null || catalog == null) return null;
    return new IcebergTarget(
        new TableCreation(
            nameOf(name),
            PartitionTerm.of(iceberg, name),
            catalog,
            iceberg,
            schemas,
            () -> logsOf(name)),
        catalog,
        iceberg,
        schemas,
        patience,
        clock);
  }

  /** The logs that may have put files in a table's folder. */
  private Set<Partition> logsOf(String name) {
    if (!settings.transforms)
      return CommitLog.partitions(store, settings.topicsDir, Folders.table(name));
    return CommitLog.partitions(store, settings.topicsDir).stream()
        .filter(
            partition ->
                new CommitLog(store, settings.topicsDir, partition)
                    .read()
                    .filter(entry -> entry.progress().connector().equals(settings.name))
                    .isPresent())
        .collect(Collectors.toSet());
  }

  /** The Iceberg tables that a topic is known to go to before any of its records has come. */
  List<String> expectedFor(String topic) {
    IcebergSettings iceberg = settings.iceberg;
    if (iceberg == null) return List.of();
    return iceberg.routes() || settings.transforms
        ? iceberg.tables.stream().map(iceberg::nameOf).toList()
        : List.of(topic);
  }

  /**
   * Whether another sink's file in a table's folder is part of that table. May wait for the
   * catalog.
   */
  boolean counts(String name, ObjectStore.Item file) {
    IcebergSettings iceberg = settings.iceberg;
    if (iceberg == null) return true;
    return (!iceberg.routes() || expectedFor(name).contains(name))
        && of(name).iceberg().open().isPresent()
        && file.modified() <= of(name).iceberg().adoptedUntil();
  }

  /** By the topic's name as transforms left it, or by the name that routing gives. */
  synchronized LiveTable of(String topic) {
    return byTopic.computeIfAbsent(topic, opener);
  }
}
