package io.winnow.lake.iceberg.upkeep;

import io.winnow.lake.iceberg.catalog.IcebergChange;
import io.winnow.lake.iceberg.catalog.IcebergSettings;
import io.winnow.lake.iceberg.catalog.LoadedTable;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Arrays;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableProperties;

/** Expires a table's old snapshots, and deletes the files that only they used. */
public final class SnapshotExpiry {
  /**
   * Each expiry is a commit, and reads the manifests that stay. So it waits until there are this
   * many times more snapshots than are kept.
   */
  private static final double SLACK = 1.5;

  private static final int MANY_SCHEMAS = 10;

  private SnapshotExpiry() {}

  /** Describes when the files of the current snapshots will be deleted. */
  public static String describe(LoadedTable table) {
    TableMetadata metadata = table.metadata();
    long age =
        metadata.propertyAsLong(
            TableProperties.MAX_SNAPSHOT_AGE_MS, TableProperties.MAX_SNAPSHOT_AGE_MS_DEFAULT);
    String kept = "Older snapshots hold the rows until they expire";
    if (!metadata.propertyAsBoolean(TableProperties.GC_ENABLED, true))
      return kept + ", which they never do while gc.enabled is false.";
    return kept
        + ". A connector "
        + (table.has(LoadedTable.CREATED) ? "that runs" : "with iceberg.upkeep=on")
        + " removes them by about "
        + Instant.now().plusMillis(age + age / 10).truncatedTo(ChronoUnit.MINUTES)
        + (table.has(TableProperties.MAX_SNAPSHOT_AGE_MS)
            ? ""
            : ", or within one and a half times iceberg.snapshots.kept new snapshots and iceberg.snapshots.min.age.ms")
        + (table.has(LoadedTable.ADOPTED)
            ? ". The originals of the files in data/_adopted/ are yours to delete."
            : ".");
  }

  /** Returns the number of snapshots that it expired. */
  public static int run(LoadedTable table, String folder, IcebergSettings settings) {
    TableMetadata metadata = table.metadata();
    if (!metadata.propertyAsBoolean(TableProperties.GC_ENABLED, true)
        || metadata.currentSnapshot() == null) return 0;
    long[] times =
        metadata.snapshots().stream().mapToLong(Snapshot::timestampMillis).sorted().toArray();
    long age =
        metadata.propertyAsLong(
            TableProperties.MAX_SNAPSHOT_AGE_MS, TableProperties.MAX_SNAPSHOT_AGE_MS_DEFAULT);
    long now = System.currentTimeMillis();
    // The newest snapshot from before the minimum age was still current then, so it stays too.
    long young =
        Arrays.stream(times).filter(time -> time > now - settings.minSnapshotAgeMillis).count();
    int kept = (int) Math.max(settings.keptSnapshots, young + 1);
    boolean tooMany =
        !table.has(TableProperties.MAX_SNAPSHOT_AGE_MS) && times.length > kept * SLACK;
    if (!tooMany && times[0] >= now - age - age / 10) return 0;
    long cutoff = Math.max(now - age, tooMany ? times[times.length - kept] : 0);
    boolean hasOnlyOwnLineage =
        !table.hasOtherLineage()
            && !table.changedByOthersSince(times[0])
            && metadata.refs().size() == 1
            && metadata.formatVersion() > 1;
    ExpiryNote note = new ExpiryNote(table, folder);
    note.write(
        metadata.snapshots().stream()
            .filter(snapshot -> snapshot.timestampMillis() < cutoff)
            .toList());
    // Older REST catalogs refuse to remove schemas, and an unpublished file may still need an old
    // partition spec.
    table.commit(
        new IcebergChange.ExpireSnapshots(
            cutoff,
            !settings.isRest()
                && metadata.schemas().size() > MANY_SCHEMAS
                && metadata.specs().size() == 1));
    new UnusedFiles(table.io(), metadata, table.metadata(), hasOnlyOwnLineage)
        .of(metadata.snapshots())
        .forEach(table.io()::deleteFile);
    note.remove();
    return times.length - table.metadata().snapshots().size();
  }
}
