package io.winnow.lake.compact;

import io.winnow.format.FormatException;
import io.winnow.format.file.ParquetFile;
import io.winnow.format.stitch.Merge;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.table.Table;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** Packs one scope's small files, folder by folder and in order, into merges. */
final class Planner {
  // The footers of a merge are all in memory, at well under 1 KiB a chunk.
  private static final int MAX_CHUNKS = 50_000;
  private static final int MAX_FILES = 5000;
  private final Table table;
  private final CompactionSettings settings;
  private final boolean foreign;
  private final BiConsumer<String, String> leftAlone;

  Planner(
      Table table,
      CompactionSettings settings,
      boolean foreign,
      BiConsumer<String, String> leftAlone) {
    this.table = table;
    this.settings = settings;
    this.foreign = foreign;
    this.leftAlone = leftAlone;
  }

  /** Hands over each merge as soon as it is full, for as long as the consumer returns true. */
  void plan(List<ObjectStore.Item> files, Predicate<Merge> merges) {
    for (List<ObjectStore.Item> folder :
        files.stream()
            .filter(f -> f.size() < settings.targetBytes() / 2)
            .collect(
                Collectors.groupingBy(
                    f -> Table.folderOf(f.key()), TreeMap::new, Collectors.toList()))
            .values()) {
      for (List<ObjectStore.Item> rest = folder; rest.size() >= settings.minFiles(); ) {
        Merge merge = new Merge();
        rest = fill(merge, rest);
        if (merge.inputs().size() >= settings.minFiles() && !merges.test(merge)) return;
      }
    }
  }

  /** Returns the files that are left for other merges. */
  private List<ObjectStore.Item> fill(Merge merge, List<ObjectStore.Item> files) {
    List<ObjectStore.Item> rest = new ArrayList<>();
    long bytes = 0;
    long chunks = 0;
    boolean full = false;
    for (ObjectStore.Item item : files) {
      full |=
          bytes + item.size() > settings.targetBytes()
              || chunks > MAX_CHUNKS
              || merge.inputs().size() == MAX_FILES;
      if (full) {
        rest.add(item);
        continue;
      }
      try {
        ParquetFile file = table.read(item);
        if (!file.fromWinnow() && !foreign) {
          leftAlone.accept(item.key(), "another writer's file in a Winnow table");
          continue;
        }
        Optional<String> refusal = merge.add(file);
        if (refusal.isPresent()) {
          leftAlone.accept(
              item.key(),
              "cannot join "
                  + merge.inputs().get(0).source().name()
                  + ": "
                  + refusal.orElseThrow());
          rest.add(item);
          continue;
        }
        bytes += item.size();
        chunks += file.footer().row_groups.stream().mapToLong(group -> group.columns.size()).sum();
      } catch (FormatException e) {
        leftAlone.accept(item.key(), String.valueOf(e.getMessage()));
      }
    }
    return rest;
  }
}
