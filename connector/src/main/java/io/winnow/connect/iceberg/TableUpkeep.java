package io.winnow.connect.iceberg;

import io.winnow.format.Documents;
import io.winnow.lake.change.ColumnReplacer;
import io.winnow.lake.iceberg.catalog.IcebergCatalog;
import io.winnow.lake.iceberg.catalog.IcebergSettings;
import io.winnow.lake.iceberg.catalog.LoadedTable;
import io.winnow.lake.iceberg.catalog.TableName;
import io.winnow.lake.iceberg.catalog.UncheckedFiles;
import io.winnow.lake.iceberg.schema.SchemaEvolution;
import io.winnow.lake.iceberg.upkeep.ExpiryNote;
import io.winnow.lake.iceberg.upkeep.OrphanFiles;
import io.winnow.lake.iceberg.upkeep.SnapshotExpiry;
import io.winnow.lake.merge.CompactionReport;
import io.winnow.lake.merge.CompactionSettings;
import io.winnow.lake.merge.SizeTiers;
import io.winnow.lake.metadata.TablePath;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.table.IcebergTable;
import io.winnow.lake.upkeep.compact.BackfillSidecars;
import io.winnow.lake.upkeep.compact.MergeSmallFiles;
import io.winnow.lake.upkeep.compact.SortFiles;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs the rounds of upkeep for one Iceberg table. Not thread-safe. */
final class TableUpkeep {
  private static final Logger LOG = LoggerFactory.getLogger(TableUpkeep.class);

  private final IcebergCatalog catalog;
  private final TableName name;
  private final IcebergSettings settings;
  private final CompactionSettings merging;
  private final @Nullable Boolean compacts;

  /** The small and the unsorted files that the last round saw. */
  private Set<String> seen = Set.of();

  private long sweptAt;
  private List<Object> lastState = List.of();
  private int unchangedChecks;

  /** This starts as true, because the table has not been loaded yet. */
  private volatile boolean hasFormerColumns = true;

  /** This starts as true, because the table's previous owner may have died during an expiry. */
  private boolean expiryMayBeUnfinished = true;

  /** The sidecars that the last backfill left partial, and when it ran. */
  private Set<Integer> uncovered = Set.of();

  private long coveredAt;

  /** Kept between rounds, because it remembers the files that it has checked. */
  private @Nullable ColumnReplacer replacer;

  /** If {@code compacts} is null, the table is compacted whenever it gets other upkeep. */
  TableUpkeep(
      IcebergCatalog catalog,
      TableName name,
      IcebergSettings settings,
      CompactionSettings merging,
      @Nullable Boolean compacts) {
    this.catalog = catalog;
    this.name = name;
    this.settings = settings;
    this.merging = merging;
    this.compacts = compacts;
  }

  private boolean merges(LoadedTable table) {
    return compacts == null ? settings.runsUpkeepOn(table) : compacts;
  }

  private IcebergTable opened() {
    return new IcebergTable(new TablePath(catalog.io().store(), name.folder()), catalog, name);
  }

  /**
   * Compacts the table. A folder that has received no file since the last round is sorted or merged
   * whole, and any other by size tiers, once it has this many files to merge.
   */
  void compact(
      CompactionReport report,
      LongConsumer throttle,
      SortFiles.Memory memory,
      int minWhileGrowing) {
    LoadedTable table = catalog.load(name).orElse(null);
    if (table == null) return;
    boolean merges = merges(table);
    IcebergTable own = opened();
    fixReplacedColumns(table, throttle);
    // Sidecars are Winnow's own columns, so it keeps them correct in any table, unless upkeep is
    // switched off.
    if (merges || settings.upkeep != IcebergSettings.Upkeep.OFF)
      maintainSidecars(table, own, merges, report, throttle);
    if (!merges) return;
    Set<String> small = new HashSet<>();
    if (table.metadata().sortOrder().isSorted())
      new SortFiles(own, merging, false, report, throttle, memory)
          .sortWhenWorthwhile(
              files -> {
                files.forEach(file -> small.add(file.key()));
                return files.stream().allMatch(file -> seen.contains(file.key()));
              });
    MergeSmallFiles work = new MergeSmallFiles(own, merging, false, report, throttle);
    if (!table.isKeyed())
      work.merge(
          files -> {
            files.forEach(file -> small.add(file.key()));
            return files.stream().allMatch(file -> seen.contains(file.key()))
                ? files
                : atLeast(minWhileGrowing, SizeTiers.worthMerging(files));
          });
    report.merges().forEach(merged -> small.addAll(merged.outputs()));
    seen = small;
    if (table.has(LoadedTable.FOLDER) && !table.has(LoadedTable.DEFECTS_FIXED)) work.fixDefects();
  }

  private static List<ObjectStore.Item> atLeast(int count, List<ObjectStore.Item> files) {
    return files.size() < count ? List.of() : files;
  }

  /** Merges the files that frequent commits have added since the last round. */
  void mergeNewFiles(CompactionReport report, LongConsumer throttle) {
    LoadedTable table = catalog.load(name).orElse(null);
    if (table == null || !merges(table) || table.isKeyed()) return;
    fixReplacedColumns(table, throttle);
    new MergeSmallFiles(opened(), merging, false, report, throttle).merge(SizeTiers::worthMerging);
  }

  /**
   * Whether the table has stayed as it is for two calls, so that a round of upkeep would find
   * nothing to do.
   */
  boolean isSettled() {
    List<Object> now =
        catalog
            .load(name)
            .map(
                table ->
                    List.<Object>of(
                        table.metadata().lastUpdatedMillis(),
                        table.metadata().lastSequenceNumber()))
            .orElse(List.of());
    unchangedChecks = now.equals(lastState) ? unchangedChecks + 1 : 0;
    lastState = now;
    return unchangedChecks >= 2;
  }

  /** Called for each table state that the task publishes on. */
  void observe(LoadedTable table) {
    hasFormerColumns = table.hasSnapshotsWithFormerColumns();
  }

  /**
   * Whether the table, when it was last loaded, had snapshots from before a replacement to which it
   * could be rolled back.
   */
  boolean hasFormerColumns() {
    return hasFormerColumns;
  }

  /**
   * Fixes the files that a rollback or an engine has brought in with a column from before a
   * replacement.
   */
  void fixReplacedColumns(LongConsumer throttle) {
    catalog
        .load(name)
        .ifPresentOrElse(
            table -> fixReplacedColumns(table, throttle), () -> hasFormerColumns = false);
  }

  /**
   * Fixes files that have a column from before a replacement. This must run before any merge, which
   * could drop that column.
   */
  private void fixReplacedColumns(LoadedTable table, LongConsumer throttle) {
    hasFormerColumns = table.hasSnapshotsWithFormerColumns();
    if (table.lastReplacement() == 0
        || settings.upkeep == IcebergSettings.Upkeep.OFF
        || !(table.changedByOthers() || table.hasOtherLineage())) return;
    if (replacer == null) replacer = opened().columnReplacer(merging.copying(), throttle);
    replacer.cleanUp();
  }

  /**
   * Rewrites the files of a table with a key that have many replaced rows, or that are small and
   * numerous.
   */
  void dropReplacedRows(
      CompactionReport report, LongConsumer throttle, BooleanSupplier mayContinue) {
    LoadedTable table = catalog.load(name).orElse(null);
    if (table == null || !merges(table)) return;
    fixReplacedColumns(table, throttle);
    new MergeSmallFiles(opened(), merging, false, report, throttle).dropReplacedRows(mayContinue);
  }

  private void maintainSidecars(
      LoadedTable table,
      IcebergTable own,
      boolean covers,
      CompactionReport report,
      LongConsumer throttle) {
    if (!SchemaEvolution.hasSidecars(table.metadata().schema())) return;

    BackfillSidecars work = new BackfillSidecars(own, merging.copying(), report, throttle);
    if (UncheckedFiles.after(table).isPresent()) work.fixUncheckedFiles();
    // Each backfill makes tasks read their uncommitted records again. So a file that cannot be
    // covered is retried only once a day.
    Set<Integer> partial = SchemaEvolution.partialSidecars(table.metadata().schema());
    long now = System.currentTimeMillis();
    if (!covers
        || partial.isEmpty()
        || (uncovered.containsAll(partial) && now - coveredAt < Duration.ofDays(1).toMillis()))
      return;
    BackfillSidecars.Result result = work.run();
    uncovered = report.skipped().isEmpty() ? Set.of() : partial;
    coveredAt = now;
    result.partial().entrySet().stream()
        .limit(1)
        .forEach(
            left ->
                LOG.warn(
                    "In {}, {} stays partial, as {} could not be rewritten",
                    name,
                    Documents.quote(left.getKey()),
                    left.getValue()));
  }

  /** Removes orphan files. This lists the table, so it runs at most once a day. */
  void sweep() {
    long dayAgo = System.currentTimeMillis() - Duration.ofDays(1).toMillis();
    if (sweptAt > dayAgo || catalog.load(name).filter(settings::runsUpkeepOn).isEmpty()) return;
    List<String> removed = new OrphanFiles(catalog, name).sweep(dayAgo, file -> false);
    sweptAt = System.currentTimeMillis();
    if (!removed.isEmpty())
      LOG.info("Removed {} files of {} that no snapshot has", removed.size(), name);
  }

  private int expire(LoadedTable table) {
    if (expiryMayBeUnfinished) new ExpiryNote(table, name.folder()).finish();
    expiryMayBeUnfinished = true;
    int expired = SnapshotExpiry.run(table, name.folder(), settings);
    expiryMayBeUnfinished = false;
    return expired;
  }

  void expireSnapshots() {
    int expired =
        catalog.change(
            name, found -> found.filter(settings::runsUpkeepOn).map(this::expire).orElse(0));
    if (expired > 0) LOG.info("Expired {} snapshots of {}", expired, name);
  }
}
