package io.winnow.lake.remove;

import static java.util.Objects.requireNonNull;

import io.winnow.format.FormatException;
import io.winnow.lake.commit.CommitLog;
import io.winnow.lake.commit.Origin;
import io.winnow.lake.commit.Partition;
import io.winnow.lake.compact.CompactionSettings;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.store.StoreException;
import io.winnow.lake.table.ExpiryLog;
import io.winnow.lake.table.Table;
import io.winnow.lake.watermark.FolderCloser;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Removes the files whose newest record is older than a time. Any number may run at once. */
public final class Expiry {
  private final Table table;
  private final long before;
  private final String connector;
  private final Edits edits;
  private final Removal removal;
  private final Map<Partition, Boolean> isOwn = new HashMap<>();

  /** Only that connector's files expire. */
  public Expiry(
      Table table, long before, String connector, CompactionSettings settings, Removal removal) {
    this.table = table;
    this.before = before;
    this.connector = connector;
    this.removal = removal;
    edits = Edits.of(table, settings);
  }

  /** Returns how many files the table had. One that is being merged is left for the next time. */
  public int run() {
    ExpiryLog log = new ExpiryLog(table);
    ExpiryLog.Expired known = log.load();
    List<ObjectStore.Item> files = edits.files();
    Map<ObjectStore.Item, List<Origin>> expired = new LinkedHashMap<>();
    for (ObjectStore.Item item : files) {

      List<Origin> origins = originsOf(item);
      if (!origins.isEmpty() && origins.stream().allMatch(this::hasExpired))
        expired.put(item, origins);
    }

    if (!expired.isEmpty() && log.save(with(known, expired.values()))) {
      expired.forEach((item, origins) -> edits.remove(item, () -> tell(item, origins)));
      if (edits.finish()) unmarkEmptied(files, expired.keySet());
    }
    new RewoundCopies(table).removeOlderThan(before);
    return files.size();
  }

  private void tell(ObjectStore.Item item, List<Origin> origins) {
    removal.took(origins.stream().mapToLong(Origin::rows).sum(), table.store().url(item.key()));
  }

  private List<Origin> originsOf(ObjectStore.Item item) {
    try {
      return Origin.checked(table.read(item));
    } catch (FormatException e) {
      removal.left().put(table.store().url(item.key()), String.valueOf(e.getMessage()));
    } catch (StoreException e) {
      if (e.reason() == StoreException.Reason.ARCHIVED)
        removal.left().put(table.store().url(item.key()), "it is archived");
      else if (e.reason() != StoreException.Reason.NOT_FOUND) throw e;
    }
    return List.of();
  }

  /** A file of version 1 has no event times, and goes by its commit's. */
  private boolean hasExpired(Origin origin) {
    Origin.Commit commit = origin.commit();
    return commit != null
        && (origin.times() == null ? commit.time() : origin.times().max()) < before
        && isOwn.computeIfAbsent(
            commit.source(),
            partition ->
                new CommitLog(table.store(), table.topicsDir(), partition)
                    .read()
                    .filter(entry -> entry.progress().connector().equals(connector))
                    .isPresent());
  }

  private ExpiryLog.Expired with(ExpiryLog.Expired known, Collection<List<Origin>> more) {
    long horizon = Math.max(before, known.before());
    Map<Origin.Commit, Origin> later = new LinkedHashMap<>();
    Stream.concat(known.later().stream(), more.stream().flatMap(List::stream))
        .forEach(origin -> later.put(requireNonNull(origin.commit()), origin));
    later.keySet().removeIf(commit -> commit.time() < horizon);
    return new ExpiryLog.Expired(horizon, List.copyOf(later.values()));
  }

  private void unmarkEmptied(List<ObjectStore.Item> files, Set<ObjectStore.Item> expired) {
    if (table.contents() != null) return;
    Set<String> emptied =
        expired.stream()
            .map(item -> Table.folderOf(item.key()))
            .collect(Collectors.toCollection(TreeSet::new));
    files.stream()
        .filter(item -> !expired.contains(item))
        .forEach(item -> emptied.remove(Table.folderOf(item.key())));
    emptied.forEach(folder -> table.store().delete(folder + FolderCloser.MARKER));
  }
}
