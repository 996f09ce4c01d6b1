package io.winnow.lake.upkeep.remove;

import static java.util.Objects.requireNonNull;

import io.winnow.format.FormatException;
import io.winnow.format.file.ParquetFile;
import io.winnow.lake.change.RemovalReport;
import io.winnow.lake.change.TableSnapshot;
import io.winnow.lake.commit.CommitLog;
import io.winnow.lake.merge.CompactionSettings;
import io.winnow.lake.merge.FileEdits;
import io.winnow.lake.metadata.RemovalLog;
import io.winnow.lake.origin.Origin;
import io.winnow.lake.origin.Partition;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.store.StoreException;
import io.winnow.lake.table.Table;
import io.winnow.lake.table.TableWriters;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Retention: removes the files whose newest record is older than a time. Any number may run at
 * once.
 */
public final class ExpireOldFiles {
  private final Table table;
  private final long before;
  private final String connector;
  private final FileAges ages;
  private final CompactionSettings settings;
  private final RemovalReport removal;
  private @Nullable Map<Partition, CommitLog> logs;

  /** Only the files of the named connector expire. */
  public ExpireOldFiles(
      Table table,
      long before,
      FileAges.Basis age,
      String connector,
      CompactionSettings settings,
      RemovalReport removal) {
    ages = new FileAges(table.path(), age);
    this.settings = settings;
    this.table = table;
    this.before = before;
    this.connector = connector;
    this.removal = removal;
  }

  /**
   * Returns the number of files that the table had. A file that is being merged is left for the
   * next run.
   */
  public int run() {
    RemovalLog log = new RemovalLog(table.path());
    RemovalLog.Expired known = log.load();
    table.prepareForChanges();
    TableSnapshot snapshot = table.snapshot();
    List<ObjectStore.Item> files = snapshot.files();
    Map<ObjectStore.Item, List<Origin>> expired = new LinkedHashMap<>();
    for (ObjectStore.Item item : files) {

      List<Origin> origins = originsIfOld(item, snapshot);
      if (!origins.isEmpty() && origins.stream().allMatch(this::isOwn)) expired.put(item, origins);
    }

    if (!expired.isEmpty() && log.save(with(known, expired.values()))) {
      FileEdits edits = new FileEdits(snapshot, settings);
      expired.forEach((item, origins) -> edits.remove(item, () -> report(item, origins)));
      edits.finish();
    }
    table.afterExpiry(settings);
    new RewoundCopies(table.path()).removeOlderThan(before);
    return files.size();
  }

  private void report(ObjectStore.Item item, List<Origin> origins) {
    removal.recordRemoval(
        origins.stream().mapToLong(Origin::rows).sum(), table.store().url(item.key()));
  }

  private List<Origin> originsIfOld(ObjectStore.Item item, TableSnapshot snapshot) {
    try {
      ParquetFile file = table.path().read(item);
      List<Origin> origins = Origin.ofVerified(file);
      return ages.newest(snapshot.partitionTime(file), origins) < before ? origins : List.of();
    } catch (FormatException e) {
      removal.skippedFiles().put(table.store().url(item.key()), String.valueOf(e.getMessage()));
    } catch (StoreException e) {
      if (e.reason() == StoreException.Reason.ARCHIVED)
        removal.skippedFiles().put(table.store().url(item.key()), "it is archived");
      else if (e.reason() != StoreException.Reason.NOT_FOUND) throw e;
    }
    return List.of();
  }

  private boolean isOwn(Origin origin) {
    if (logs == null) logs = new TableWriters(table).logs();
    CommitLog log = logs.get(requireNonNull(origin.commit()).source());
    return log != null && log.progress().connector().equals(connector);
  }

  private RemovalLog.Expired with(RemovalLog.Expired known, Collection<List<Origin>> more) {
    long horizon = Math.max(before, known.before());
    Map<Object, Origin> later = new LinkedHashMap<>();
    Stream.concat(known.later().stream(), more.stream().flatMap(List::stream))
        .forEach(origin -> later.put(origin.identity(), origin));
    later.values().removeIf(origin -> requireNonNull(origin.commit()).time() < horizon);
    return new RemovalLog.Expired(horizon, List.copyOf(later.values()), known.erasedAt());
  }
}
