package io.winnow.lake.iceberg.upkeep;

import io.winnow.format.FormatException;
import io.winnow.format.file.ParquetFile;
import io.winnow.lake.commit.IntendedEntry;
import io.winnow.lake.iceberg.catalog.IcebergCatalog;
import io.winnow.lake.iceberg.catalog.IcebergChange;
import io.winnow.lake.iceberg.catalog.LoadedTable;
import io.winnow.lake.iceberg.catalog.PublishedOffsets;
import io.winnow.lake.iceberg.catalog.TableName;
import io.winnow.lake.iceberg.snapshot.IcebergSnapshot;
import io.winnow.lake.origin.FileName;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.store.StoreException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableProperties;

/**
 * Removes files that Winnow wrote for a commit that never happened, for example when a task died
 * between writing a file and its log entry. Such files would keep rows, and their bounds, after
 * those rows were erased.
 *
 * <p>The writer may only have stalled. So the sweep lists the files first, and then commits an
 * empty snapshot that increments {@link LoadedTable#SWEEPS}. No commit that started before that
 * snapshot can succeed, and a rewrite that sees the count change discards its output.
 */
public final class OrphanFiles {

  private final IcebergCatalog catalog;
  private final TableName name;
  private final ObjectStore store;

  public OrphanFiles(IcebergCatalog catalog, TableName name) {
    this.catalog = catalog;
    this.name = name;
    store = catalog.io().store();
  }

  /**
   * Removes the orphans and returns their keys.
   *
   * @param before only files older than this time are considered
   * @param unmarked decides about a file whose footer does not name its table
   */
  public List<String> sweep(long before, Predicate<ObjectStore.Item> unmarked) {
    LoadedTable table = catalog.load(name).orElse(null);
    if (table == null || !table.metadata().propertyAsBoolean(TableProperties.GC_ENABLED, true))
      return List.of();
    Map<String, ObjectStore.Item> found = new TreeMap<>();
    // A merge that is still running is only postponed by this.
    for (String folder : folders(table))
      store.uploads(folder).stream()
          .filter(upload -> isRewritten(upload.key()))
          .forEach(store::abort);
    for (String folder : folders(table).stream().filter(store::mayList).toList())
      store.list(
          folder,
          item -> {
            if (item.modified() < before
                && (table.isOwnMetadata(item.key())
                    || isRewritten(item.key())
                    || hasIntendedEntry(item.key()))) found.put(item.key(), item);
          });
    if (!found.isEmpty()) dropUsed(found.keySet(), catalog.load(name).orElseThrow());
    found
        .values()
        .removeIf(
            item ->
                (isRewritten(item.key()) || hasIntendedEntry(item.key()))
                    && !isOwn(item, table, unmarked));
    if (found.isEmpty()) return List.of();
    dropUsed(found.keySet(), catalog.change(name, now -> fence(now.orElseThrow())));
    found.keySet().forEach(store::delete);
    return List.copyOf(found.keySet());
  }

  /** Returns the URLs of the table's locations that a sweep is not allowed to list. */
  List<String> unlistableLocations() {
    return catalog.load(name).stream()
        .flatMap(table -> folders(table).stream())
        .filter(folder -> !store.mayList(folder))
        .map(store::url)
        .toList();
  }

  private static List<String> folders(LoadedTable table) {
    TableMetadata metadata = table.metadata();
    List<String> all =
        Stream.of(
                metadata.location(),
                metadata.property(TableProperties.WRITE_DATA_LOCATION, metadata.location()),
                metadata.property(TableProperties.WRITE_METADATA_LOCATION, metadata.location()))
            .map(location -> table.io().key(StringUtils.stripEnd(location, "/") + "/"))
            .distinct()
            .toList();
    return all.stream()
        .filter(
            folder ->
                all.stream().noneMatch(other -> !other.equals(folder) && folder.startsWith(other)))
        .toList();
  }

  private static boolean isRewritten(String key) {
    return key.endsWith(".parquet") && !key.contains("/_winnow/") && FileName.isCompacted(key);
  }

  private static boolean hasIntendedEntry(String key) {
    return FileName.of(key).filter(FileName::wasFinishedBeforeItsCommit).isPresent();
  }

  /**
   * A partition's commits are published in order. So once a file's intended entry is published
   * without it, the file will never be added.
   */
  private static boolean entryWasPublished(ParquetFile file, LoadedTable table) {
    return IntendedEntry.of(file)
        .filter(
            entry ->
                entry.number()
                    <= PublishedOffsets.of(table, entry.topic()).lastEntryOf(entry.log()))
        .isPresent();
  }

  private boolean isOwn(
      ObjectStore.Item item, LoadedTable table, Predicate<ObjectStore.Item> unmarked) {
    try {
      ParquetFile file = new ParquetFile(store.source(item.key(), item.size()));
      if (hasIntendedEntry(item.key()) && !entryWasPublished(file, table)) return false;
      String uuid = file.entries().get(IcebergSnapshot.TABLE);
      // A file without field ids may be the original of an adopted file.
      return uuid == null
          ? file.fromWinnow() && file.hasFieldIds() && unmarked.test(item)
          : uuid.equals(table.metadata().uuid());
    } catch (FormatException e) {
      return false;
    } catch (StoreException e) {
      if (e.reason() != StoreException.Reason.NOT_FOUND
          && e.reason() != StoreException.Reason.ARCHIVED) throw e;
      return false;
    }
  }

  private static LoadedTable fence(LoadedTable table) {
    table.commit(
        new IcebergChange.Append(
            List.of(),
            Map.of(),
            Map.of(LoadedTable.SWEEPS, Long.toString(table.orphanSweeps() + 1))));
    return table;
  }

  private static void dropUsed(Set<String> keys, LoadedTable table) {
    UnusedFiles.forEachUsed(
        table.io(), table.metadata(), location -> keys.remove(table.io().key(location)));
  }
}
