package io.winnow.connect.sink;

import io.winnow.connect.config.SinkSettings;
import io.winnow.connect.metrics.ActivityLog;
import io.winnow.connect.metrics.TaskMetrics;
import io.winnow.connect.partition.Folders;
import io.winnow.format.FormatException;
import io.winnow.lake.change.RemovalReport;
import io.winnow.lake.iceberg.catalog.IcebergCatalog;
import io.winnow.lake.iceberg.catalog.IcebergSettings;
import io.winnow.lake.merge.CompactionSettings;
import io.winnow.lake.metadata.SchemaLog;
import io.winnow.lake.metadata.TableException;
import io.winnow.lake.metadata.TablePath;
import io.winnow.lake.metadata.TableSchema;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.table.FolderTable;
import io.winnow.lake.table.Table;
import io.winnow.lake.table.TableOpener;
import io.winnow.lake.upkeep.remove.ExpireOldFiles;
import io.winnow.lake.upkeep.remove.FileAges;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CancellationException;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Expires old files in the tables of the scopes that a task owns. Runs on a thread of its own. */
final class RetentionJob {
  private static final Logger LOG = LoggerFactory.getLogger(RetentionJob.class);

  /** A pass reads every footer, so a large table waits longer for its next. */
  private static final long WAIT_MILLIS_PER_FILE = 5000;

  private static final long DAY_MILLIS = Duration.ofDays(1).toMillis();

  private final SinkSettings settings;
  private final FileAges.By age;
  private final ObjectStore store;
  private final IcebergCatalog catalog;
  private final Ownership ownership;
  private final LongSupplier clock;
  private final TaskMetrics metrics;
  private final Map<String, Long> dueAt = new HashMap<>();

  RetentionJob(
      SinkSettings settings,
      FileAges.By age,
      ObjectStore store,
      @Nullable IcebergCatalog catalog,
      Ownership ownership,
      LongSupplier clock,
      TaskMetrics metrics) {
    this.settings = settings;
    this.age = age;
    this.store = store;
    this.catalog =
        catalog == null ? new IcebergCatalog(new IcebergSettings(Map.of()), store) : catalog;
    this.ownership = ownership;
    this.clock = clock;
    this.metrics = metrics;
  }

  void start(TaskThreads threads) {
    if (settings.retentionDays > 0)
      threads.repeat(this::round, Math.min(60_000, settings.compactionMillis));
  }

  private void round() {
    for (String scope : ownership.scopes()) {
      if (!ownership.owns(scope) || clock.getAsLong() < dueAt.getOrDefault(scope, 0L)) continue;
      long files = 0;
      try {
        for (TablePath table : tablesOf(scope)) files += expire(table);
      } catch (CancellationException e) {
        return;
      } catch (RuntimeException e) {
        LOG.warn("No files have expired, which will be tried again", e);
      }
      dueAt.put(
          scope,
          clock.getAsLong()
              + Math.min(
                  DAY_MILLIS, Math.max(settings.compactionMillis, files * WAIT_MILLIS_PER_FILE)));
    }
  }

  private List<TablePath> tablesOf(String scope) {
    if (!scope.equals(Ownership.ALL_TOPICS))
      return List.of(new TablePath(store, settings.topicsDir + Folders.table(scope) + "/"));
    return TablePath.allIn(store, settings.topicsDir).stream()
        .filter(
            table ->
                new SchemaLog(table).load().schema().traits().contains(TableSchema.Trait.ROUTED))
        .toList();
  }

  /** Returns how many files the table had. */
  private int expire(TablePath place) {
    RemovalReport removal =
        new RemovalReport(
            false,
            line ->
                metrics.activity.say(ActivityLog.Kind.EXPIRED_FILES, () -> "Retention " + line));
    try {
      Table table = TableOpener.at(place, catalog);
      // An Iceberg table that is yet to be made has no files but those that it will adopt.
      if (settings.iceberg != null && table instanceof FolderTable) return 0;
      int files =
          new ExpireOldFiles(
                  table,
                  clock.getAsLong() - settings.retentionDays * DAY_MILLIS,
                  age,
                  settings.name,
                  CompactionSettings.of(settings.raw),
                  removal)
              .run();
      if (!removal.left().isEmpty())
        LOG.warn(
            "Retention cannot read {} files of {}, such as {}",
            removal.left().size(),
            place.url(),
            removal.left().entrySet().iterator().next());
      return files;
    } catch (TableException | FormatException e) {
      LOG.warn(
          "No files of {} have expired, which will be tried again: {}",
          place.url(),
          e.getMessage());
      return 0;
    } finally {
      metrics.expiredFiles.add(removal.files());
    }
  }
}
