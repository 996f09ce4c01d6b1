package io.winnow.connect.iceberg;

import io.winnow.connect.jobs.TaskParts;
import io.winnow.lake.iceberg.catalog.IcebergCatalog;
import io.winnow.lake.iceberg.catalog.TableName;
import io.winnow.lake.iceberg.upsert.Mirrors;
import io.winnow.lake.merge.CompactionSettings;
import io.winnow.lake.merge.Reclaiming;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Looks after a task's tables with a key, and their indexes. Upserts and upkeep change the same
 * files, so this runs on the publisher's thread, between its rounds.
 */
final class MirrorUpkeep {
  final Mirrors mirrors;
  private final TaskParts task;
  private final UpkeepJob upkeep;
  private final Reclaiming policy;

  /** The tables that each scope has an index of. */
  private final Map<String, Set<TableName>> indexed = new HashMap<>();

  private long dueAt;

  MirrorUpkeep(TaskParts task, IcebergCatalog catalog, UpkeepJob upkeep) {
    this.task = task;
    this.upkeep = upkeep;
    CompactionSettings settings = CompactionSettings.of(task.settings().raw);
    policy = new Reclaiming(settings);
    mirrors = new Mirrors(catalog, settings);
    task.metrics()
        .followUpserts(
            mirrors.deletedRows::sum, mirrors.staleChanges::sum, mirrors.indexBytes::get);
  }

  /** Is told of a table that has got a snapshot. */
  void published(String scope, TableName table, @Nullable Long watermark) {
    mirrors
        .of(table)
        .ifPresent(
            mirror -> {
              indexed.computeIfAbsent(scope, first -> new HashSet<>()).add(table);
              if (watermark != null)
                task.scheduler()
                    .attempt(
                        "The removal of old change lists of " + table,
                        () -> mirror.expire(watermark));
              if (mirror.wantsUpkeep(policy)) upkeep.reclaimSoon(table);
            });
  }

  void round(long now) {
    indexed
        .entrySet()
        .removeIf(
            scope -> {
              if (task.ownership().owns(scope.getKey())) return false;
              scope.getValue().forEach(mirrors::free);
              return true;
            });
    if (now < dueAt) return;
    dueAt = now + Math.min(1000, task.settings().compactionMillis);
    upkeep.round(
        (table, merged) -> mirrors.of(table).ifPresent(mirror -> mirror.rewritten(merged)));
  }
}
