package io.winnow.connect.iceberg;

import io.winnow.lake.iceberg.catalog.IcebergCatalog;
import io.winnow.lake.iceberg.catalog.IcebergSettings;
import io.winnow.lake.iceberg.catalog.LoadedTable;
import io.winnow.lake.iceberg.catalog.TableName;
import io.winnow.lake.iceberg.upkeep.Orphans;
import io.winnow.lake.iceberg.upkeep.SnapshotExpiry;
import io.winnow.lake.merge.CompactionReport;
import io.winnow.lake.merge.CompactionSettings;
import io.winnow.lake.merge.Tiers;
import io.winnow.lake.metadata.TablePath;
import io.winnow.lake.table.IcebergTable;
import io.winnow.lake.upkeep.compact.MergeSmallFiles;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Looks after one Iceberg table, round by round. For one thread. */
final class TableUpkeep {
  private static final Logger LOG = LoggerFactory.getLogger(TableUpkeep.class);

  private final IcebergCatalog catalog;
  private final TableName name;
  private final IcebergSettings settings;
  private final @Nullable Boolean compacts;

  /** The small files that the last round saw. */
  private Set<String> seen = Set.of();

  private long sweptAt;

  /** Whether to compact is null if that goes with the rest of upkeep. */
  TableUpkeep(
      IcebergCatalog catalog,
      TableName name,
      IcebergSettings settings,
      @Nullable Boolean compacts) {
    this.catalog = catalog;
    this.name = name;
    this.settings = settings;
    this.compacts = compacts;
  }

  private boolean isOn(LoadedTable table) {
    return settings.upkeep == IcebergSettings.Upkeep.AUTO
        ? table.has(LoadedTable.CREATED)
        : settings.upkeep == IcebergSettings.Upkeep.ON;
  }

  /**
   * A folder that has had no new file since the last round is merged whole, and any other by tiers.
   */
  void compact(CompactionReport report, LongConsumer throttle) {
    LoadedTable table = catalog.load(name).orElse(null);
    if (table == null || !(compacts == null ? isOn(table) : compacts)) return;
    Set<String> small = new HashSet<>();
    MergeSmallFiles work =
        new MergeSmallFiles(
            new IcebergTable(new TablePath(catalog.io().store(), name.folder()), catalog, name),
            CompactionSettings.of(settings.raw),
            false,
            report,
            throttle);
    work.merge(
        files -> {
          files.forEach(file -> small.add(file.key()));
          return files.stream().allMatch(file -> seen.contains(file.key()))
              ? files
              : Tiers.worthMerging(files);
        });
    report.merges().forEach(merged -> small.add(merged.output()));
    seen = small;
    if (table.has(LoadedTable.FOLDER) && !table.has(LoadedTable.EVERY_COLUMN)) work.mend();
  }

  /**
   * Removes what commits that never happened have left, at most once a day, as that lists the
   * table.
   */
  void sweep() {
    long dayAgo = System.currentTimeMillis() - Duration.ofDays(1).toMillis();
    if (sweptAt > dayAgo || catalog.load(name).filter(this::isOn).isEmpty()) return;
    List<String> removed = new Orphans(catalog, name).sweep(dayAgo, file -> false);
    sweptAt = System.currentTimeMillis();
    if (!removed.isEmpty())
      LOG.info("Removed {} files of {} that no snapshot has", removed.size(), name);
  }

  void expireSnapshots() {
    int expired =
        catalog.change(
            name,
            found ->
                found
                    .filter(this::isOn)
                    .map(
                        table ->
                            SnapshotExpiry.run(table, settings.keptSnapshots, settings.isRest()))
                    .orElse(0));
    if (expired > 0) LOG.info("Expired {} snapshots of {}", expired, name);
  }
}
