package io.winnow.bench;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.winnow.format.page.Bytes;
import io.winnow.lake.MemoryStore;
import io.winnow.lake.iceberg.catalog.LoadedTable;
import io.winnow.lake.iceberg.snapshot.LiveFiles;
import io.winnow.lake.table.TableOpener;
import io.winnow.lake.upkeep.verify.Verifier;
import java.util.HashMap;
import java.util.Map;
import org.apache.commons.lang3.math.NumberUtils;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.Snapshot;

/**
 * A simulated day of an Iceberg table that four tasks commit to every five seconds. The store is in
 * memory.
 */
final class ShortIntervalDay {
  private static final int TASKS = 4;
  private static final int PARTITIONS = 40;
  private static final int INTERVAL_SECONDS = 5;

  /**
   * This shares no factor with the periods of upkeep, so the samples fall on all of their phases.
   */
  private static final int SECONDS_BETWEEN_SAMPLES = 97;

  /**
   * Iceberg dates snapshots by the real clock, so the hour that expiry keeps is given as a number.
   * It has one snapshot for each interval, and one for the merge after every eight of those.
   */
  private static final int SNAPSHOTS_IN_AN_HOUR = 3600 / INTERVAL_SECONDS * 9 / 8;

  private ShortIntervalDay() {}

  static ObjectNode run(Options options) {
    MemoryStore store = new MemoryStore(false);
    Map<String, String> config =
        new HashMap<>(
            Map.of(
                "iceberg.control.commit.interval-ms", Integer.toString(INTERVAL_SECONDS * 1000),
                "iceberg.snapshots.min.age.ms", "0",
                "iceberg.snapshots.kept", Integer.toString(SNAPSHOTS_IN_AN_HOUR)));
    config.putAll(options.overrides());
    int seconds = options.scaled(24 * 3600);
    long files = 0;
    long metadata = 0;
    long footer = 0;
    try (QuietTopic topic =
        new QuietTopic(store, FlatRecords.generate(1000), PARTITIONS, TASKS, config)) {
      for (int done = 0; done < seconds; done += SECONDS_BETWEEN_SAMPLES) {
        topic.run(SECONDS_BETWEEN_SAMPLES, true);
        LoadedTable table = IcebergScaleBench.table(store);
        for (Snapshot snapshot : table.metadata().snapshots())
          files = Math.max(files, NumberUtils.toLong(snapshot.summary().get("total-data-files")));
        metadata = Math.max(metadata, bytesThatAQueryReads(table));
        for (LiveFiles.LiveFile file : LiveFiles.of(table).values())
          footer =
              Math.max(
                  footer, Bytes.intAt(store.read(file.item().key(), file.item().size() - 8, 4), 0));
        if (done % 3600 < SECONDS_BETWEEN_SAMPLES)
          options
              .progress()
              .println(
                  done / 3600 + " hours: " + files + " files, " + metadata + " bytes of metadata");
      }
      topic.drain();
      Verifier.Report report =
          new Verifier(TableOpener.in(store, "topics/" + QuietTopic.NAME + "/", Map.of()), 0L)
              .run();
      if (report.rows() != topic.records() || !report.problems().isEmpty())
        throw new IllegalStateException(
            "the table has "
                + report.rows()
                + " of "
                + topic.records()
                + " records: "
                + report.problems());
    }
    return Meter.object()
        .put("hours", Meter.round(seconds / 3600.0))
        .put("partitions", PARTITIONS)
        .put("most_live_files", files)
        .put("most_metadata_bytes", metadata)
        .put("largest_footer_bytes", footer)
        .put("log_entries", store.list("topics/_winnow/commits/").size());
  }

  /** Adds up the table's metadata file, its manifest list and its manifests. */
  private static long bytesThatAQueryReads(LoadedTable table) {
    Snapshot current = table.metadata().currentSnapshot();
    return table.io().newInputFile(table.metadata().metadataFileLocation()).getLength()
        + table.io().newInputFile(current.manifestListLocation()).getLength()
        + current.allManifests(table.io()).stream().mapToLong(ManifestFile::length).sum();
  }
}
