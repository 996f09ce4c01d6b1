package io.winnow.lake.upkeep.remove;

import static java.util.Objects.requireNonNull;

import io.winnow.format.FormatException;
import io.winnow.format.file.ParquetFile;
import io.winnow.lake.change.RemovalReport;
import io.winnow.lake.commit.CommitLog;
import io.winnow.lake.commit.Origin;
import io.winnow.lake.commit.Partition;
import io.winnow.lake.merge.CompactionSettings;
import io.winnow.lake.metadata.RemovalLog;
import io.winnow.lake.metadata.SchemaLog;
import io.winnow.lake.metadata.TablePath;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.store.StoreException;
import io.winnow.lake.upkeep.watermark.FolderCloser;
import io.winnow.lake.views.SchemaFiles;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Removes the files whose newest record is older than a time. Any number may run at once. */
public final class ExpireOldFiles {
  private final TablePath table;
  private final long before;
  private final String connector;
  private final FileAges ages;
  private final boolean hasSchemaFiles;
  private final Edits edits;
  private final RemovalReport removal;
  private final Map<Partition, Boolean> ownPartitions = new HashMap<>();

  /** Only that connector's files expire. */
  public ExpireOldFiles(
      TablePath table,
      long before,
      FileAges.By age,
      String connector,
      CompactionSettings settings,
      RemovalReport removal) {
    ages = new FileAges(table, age);
    hasSchemaFiles = settings.writer().emptyColumns.omits();
    this.table = table;
    this.before = before;
    this.connector = connector;
    this.removal = removal;
    edits = Edits.of(table, settings);
  }

  /** Returns how many files the table had. One that is being merged is left for the next time. */
  public int run() {
    RemovalLog log = new RemovalLog(table);
    RemovalLog.Expired known = log.load();
    // This comes first: a marker that is seen before the files are is not of a folder that has
    // filled since.
    List<ObjectStore.Item> listed =
        table.contents() == null ? table.store().list(table.folder()) : List.of();
    List<ObjectStore.Item> files = edits.files();
    Map<ObjectStore.Item, List<Origin>> expired = new LinkedHashMap<>();
    for (ObjectStore.Item item : files) {

      List<Origin> origins = originsIfOld(item);
      if (!origins.isEmpty() && origins.stream().allMatch(this::isOwn)) expired.put(item, origins);
    }

    Set<ObjectStore.Item> left = new HashSet<>(files);
    if (!expired.isEmpty() && log.save(with(known, expired.values()))) {
      expired.forEach((item, origins) -> edits.remove(item, () -> tell(item, origins)));
      if (edits.finish()) left.removeAll(expired.keySet());
    }
    if (table.contents() == null) tidyFolders(listed, left);
    new RewoundCopies(table).removeOlderThan(before);
    return files.size();
  }

  private void tell(ObjectStore.Item item, List<Origin> origins) {
    removal.took(origins.stream().mapToLong(Origin::rows).sum(), table.store().url(item.key()));
  }

  private List<Origin> originsIfOld(ObjectStore.Item item) {
    try {
      ParquetFile file = table.read(item);
      List<Origin> origins = Origin.checked(file);
      return ages.newest(file, origins) < before ? origins : List.of();
    } catch (FormatException e) {
      removal.left().put(table.store().url(item.key()), String.valueOf(e.getMessage()));
    } catch (StoreException e) {
      if (e.reason() == StoreException.Reason.ARCHIVED)
        removal.left().put(table.store().url(item.key()), "it is archived");
      else if (e.reason() != StoreException.Reason.NOT_FOUND) throw e;
    }
    return List.of();
  }

  private boolean isOwn(Origin origin) {
    return ownPartitions.computeIfAbsent(
        requireNonNull(origin.commit()).source(),
        partition ->
            new CommitLog(table.store(), table.topicsDir(), partition)
                .read()
                .filter(entry -> entry.progress().connector().equals(connector))
                .isPresent());
  }

  private RemovalLog.Expired with(RemovalLog.Expired known, Collection<List<Origin>> more) {
    long horizon = Math.max(before, known.before());
    Map<Origin.Commit, Origin> later = new LinkedHashMap<>();
    Stream.concat(known.later().stream(), more.stream().flatMap(List::stream))
        .forEach(origin -> later.put(requireNonNull(origin.commit()), origin));
    later.keySet().removeIf(commit -> commit.time() < horizon);
    return new RemovalLog.Expired(horizon, List.copyOf(later.values()));
  }

  /**
   * Removes the markers and schema files of folders without data, also those that a pass which was
   * cut short has left.
   */
  private void tidyFolders(List<ObjectStore.Item> listed, Set<ObjectStore.Item> files) {
    Set<String> filled =
        files.stream().map(item -> TablePath.folderOf(item.key())).collect(Collectors.toSet());
    List<ObjectStore.Item> kept = new ArrayList<>(files);
    for (ObjectStore.Item item : listed) {
      String folder = TablePath.folderOf(item.key());
      boolean isSchemaFile = TablePath.isSchemaFile(item.key());
      if (!isSchemaFile && !item.key().equals(folder + FolderCloser.MARKER)) continue;
      if (filled.contains(folder)) kept.add(item);
      // Another writer's marker above its folders says nothing of Winnow's.
      else if (isSchemaFile || filled.stream().noneMatch(other -> other.startsWith(folder)))
        table.store().delete(item.key());
    }
    kept.sort(Comparator.comparing(ObjectStore.Item::key));
    if (hasSchemaFiles) new SchemaFiles(table, new SchemaLog(table)).mend(kept);
  }
}
