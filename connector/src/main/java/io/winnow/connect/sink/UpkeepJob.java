package io.winnow.connect.sink;

import static java.util.Objects.requireNonNull;

import io.winnow.connect.config.SinkSettings;
import io.winnow.lake.iceberg.catalog.IcebergCatalog;
import io.winnow.lake.iceberg.catalog.IcebergSettings;
import io.winnow.lake.iceberg.catalog.TableName;
import java.util.Comparator;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.LongSupplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Compacts the Iceberg tables that a task publishes to, and expires their snapshots. Any thread may
 * call it, and one runs the rounds.
 */
final class UpkeepJob {
  private static final Logger LOG = LoggerFactory.getLogger(UpkeepJob.class);

  /** Whether snapshots are due to expire is looked at after this many new ones. */
  private static final int SNAPSHOTS_BETWEEN_LOOKS = 10;

  /** A table, and the topic or topics whose owner looks after it. */
  private record Kept(String scope, TableUpkeep upkeep, AtomicInteger snapshots) {}

  private final SinkSettings settings;
  private final IcebergSettings iceberg;
  private final IcebergCatalog catalog;
  private final Tables names;
  private final CompactionJob compaction;
  private final LongSupplier clock;
  private final Map<TableName, Kept> tables =
      new ConcurrentSkipListMap<>(Comparator.comparing(TableName::toString));
  private volatile Set<String> scopes = Set.of();

  /** The rounds' thread only. */
  private long compactAt;

  UpkeepJob(
      SinkSettings settings,
      IcebergCatalog catalog,
      Tables names,
      CompactionJob compaction,
      LongSupplier clock) {
    this.settings = settings;
    this.catalog = catalog;
    this.names = names;
    this.compaction = compaction;
    this.clock = clock;
    iceberg = requireNonNull(settings.iceberg);
    compactAt = clock.getAsLong() + Math.min(settings.compactionMillis, Long.MAX_VALUE / 2);
  }

  void start(TaskThreads threads) {
    threads.repeat(this::round, Math.min(1000, settings.compactionMillis));
  }

  /** Names the scopes that the task owns now. */
  void keepOnly(Set<String> owned) {
    if (owned.equals(scopes)) return;
    scopes = owned;
    tables.values().removeIf(kept -> !owned.contains(kept.scope));
    owned.forEach(
        scope -> names.expectedFor(scope).forEach(name -> keep(scope, names.nameOf(name))));
  }

  void published(String scope, TableName table) {
    if (scopes.contains(scope)) keep(scope, table).snapshots.incrementAndGet();
  }

  private Kept keep(String scope, TableName table) {
    return tables.computeIfAbsent(
        table,
        name ->
            new Kept(
                scope,
                new TableUpkeep(catalog, name, iceberg, settings.compactionIfSet()),
                new AtomicInteger()));
  }

  private void round() {
    boolean compacts = clock.getAsLong() >= compactAt;
    for (Map.Entry<TableName, Kept> table : tables.entrySet()) {
      Kept kept = table.getValue();
      if (compacts)
        compaction.attempt(
            table.getKey(), report -> kept.upkeep.compact(report, compaction::throttle));
      if (!compacts && kept.snapshots.get() < SNAPSHOTS_BETWEEN_LOOKS) continue;
      kept.snapshots.set(0);
      try {
        kept.upkeep.expireSnapshots();
        if (compacts) kept.upkeep.sweep();
      } catch (CancellationException e) {
        return;
      } catch (RuntimeException e) {
        LOG.warn(
            "The snapshots of {} were not expired, which will be tried again: {}",
            table.getKey(),
            e.toString());
      }
    }
    if (compacts) compactAt = clock.getAsLong() + settings.compactionMillis;
  }
}
