package io.winnow.lake.upkeep.remove;

import io.winnow.format.Documents;
import io.winnow.format.read.Filter;
import io.winnow.format.read.RecordReader;
import io.winnow.lake.change.RemovalReport;
import io.winnow.lake.iceberg.catalog.LoadedTable;
import io.winnow.lake.iceberg.read.IcebergContents;
import io.winnow.lake.iceberg.read.LiveFiles;
import io.winnow.lake.iceberg.upkeep.Orphans;
import io.winnow.lake.metadata.TablePath;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import org.apache.iceberg.SnapshotRef;

/** The places outside an Iceberg table's current snapshot that hold rows which are being erased. */
record IcebergTraces(TablePath table, IcebergContents iceberg, Filter filter) {
  void removeOrphans(RemovalReport removal) {
    new Orphans(iceberg.catalog(), iceberg.name())
        .sweep(
            Long.MAX_VALUE,
            file -> !RecordReader.rowsMatching(iceberg.project(file), filter).isEmpty())
        .forEach(
            key -> removal.say("removed " + table.store().url(key) + ", which no snapshot has"));
  }

  /**
   * Names the tags and other branches that have such rows. Their snapshots never expire by
   * themselves.
   */
  void nameReferences(RemovalReport removal) {
    LoadedTable current = iceberg.catalog().load(iceberg.name()).orElseThrow();
    Map<String, Integer> counts = new HashMap<>();
    current
        .metadata()
        .refs()
        .forEach(
            (name, reference) -> {
              if (name.equals(SnapshotRef.MAIN_BRANCH)) return;
              long rows =
                  LiveFiles.of(current, current.metadata().snapshot(reference.snapshotId()))
                      .values()
                      .stream()
                      .mapToLong(
                          live ->
                              counts.computeIfAbsent(
                                  live.item().key(),
                                  key ->
                                      RecordReader.rowsMatching(table.read(live.item()), filter)
                                          .cardinality()))
                      .sum();
              String kind = reference.isTag() ? "tag" : "branch";
              if (rows > 0)
                removal
                    .left()
                    .put(
                        "the " + kind + " " + Documents.quote(name),
                        "it has "
                            + rows
                            + " of the rows. Drop it in an engine, with ALTER TABLE ... DROP "
                            + kind.toUpperCase(Locale.ROOT));
            });
  }
}
