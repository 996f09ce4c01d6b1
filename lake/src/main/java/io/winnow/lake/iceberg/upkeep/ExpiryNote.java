package io.winnow.lake.iceberg.upkeep;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.winnow.format.Documents;
import io.winnow.lake.iceberg.catalog.LoadedTable;
import io.winnow.lake.store.StoreException;
import java.util.List;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotParser;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.exceptions.NotFoundException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Records which snapshots are being expired, until their files have been deleted. After the expiry
 * commits, nothing else refers to those files, and they may hold rows that must be erased later.
 *
 * @param folder the table's home
 */
public record ExpiryNote(LoadedTable table, String folder) {
  private static final Logger LOG = LoggerFactory.getLogger(ExpiryNote.class);

  private String key() {
    return folder + "_winnow/expiring.json";
  }

  void write(List<Snapshot> snapshots) {
    ObjectNode note = Documents.create().put("table", table.metadata().uuid());
    snapshots.stream().map(SnapshotParser::toJson).forEach(note.putArray("snapshots")::add);
    table.io().store().put(key(), note.toString().getBytes(UTF_8));
  }

  void remove() {
    table.io().store().delete(key());
  }

  /** Deletes the files that an interrupted expiry left behind. */
  public void finish() {
    TableMetadata now = table.metadata();
    byte[] stored = table.io().store().get(key());
    if (stored == null || !now.propertyAsBoolean(TableProperties.GC_ENABLED, true)) return;
    ObjectNode note = Documents.read(key(), new String(stored, UTF_8));
    // A snapshot that is newer than our view of the table is also absent from it, and its files may
    // be in use.
    List<Snapshot> snapshots =
        note.path("snapshots")
            .valueStream()
            .map(json -> SnapshotParser.fromJson(json.asText()))
            .filter(snapshot -> snapshot.sequenceNumber() <= now.lastSequenceNumber())
            .toList();
    try {
      if (note.path("table").asText().equals(now.uuid()))
        new UnusedFiles(table.io(), now, now, false).of(snapshots).forEach(table.io()::deleteFile);
    } catch (NotFoundException e) {
      LOG.debug("The last expiry of {} had already deleted its data files", table.name(), e);
    } catch (StoreException e) {
      if (e.reason() != StoreException.Reason.PERMANENT) throw e;
      LOG.warn("Files of expired snapshots of {} stay: {}", table.name(), e.getMessage());
    }
    remove();
  }
}
