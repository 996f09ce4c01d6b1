package io.winnow.connect.batch;

import static java.util.Objects.requireNonNull;

import io.winnow.connect.file.OpenFile;
import io.winnow.connect.table.KeyChanges;
import io.winnow.connect.table.PlacedRow;
import io.winnow.connect.threads.MemoryBudget;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The files that a group of partitions has open, which are committed together. Used on the task's
 * thread only.
 */
final class Batch {
  private final Map<String, Map<PlacedRow.FileGroup, List<OpenFile>>> byTableAndFolder =
      new HashMap<>();
  private final List<OpenFile> files = new ArrayList<>();
  private final IdentityHashMap<OpenFile, Integer> indexes = new IdentityHashMap<>();

  /** The changes to keys, by the folder of their table. */
  private final Map<String, KeyChanges> changes = new LinkedHashMap<>();

  private final MemoryBudget budget;
  private long changeBytes;
  private final Rotation rotation;
  private final long startedAt;

  Batch(Rotation rotation, long startedAt, MemoryBudget budget) {
    this.budget = budget;
    this.rotation = rotation;
    this.startedAt = startedAt;
  }

  Rotation rotation() {
    return rotation;
  }

  long startedAt() {
    return startedAt;
  }

  List<OpenFile> files() {
    return files;
  }

  /**
   * Writes the row to an open file and returns that file, or returns null if no open file accepts
   * it.
   */
  @Nullable OpenFile write(PlacedRow row) {
    // Schemas that cannot share a file each keep one open, so alternating schemas do not produce
    // tiny files.
    List<OpenFile> candidates =
        byTableAndFolder
            .getOrDefault(row.table().path().folder(), Map.of())
            .getOrDefault(row.fileGroup(), List.of());
    for (int i = candidates.size() - 1; i >= 0; i--)
      if (candidates.get(i).write(row)) return candidates.get(i);
    return null;
  }

  /**
   * Adds a new file and writes its first row. If that row is a bad record, this throws and the file
   * is not added.
   */
  void add(OpenFile file, PlacedRow first) {
    if (!file.write(first)) throw new IllegalStateException("an empty file refused a row");
    byTableAndFolder
        .computeIfAbsent(first.table().path().folder(), table -> new HashMap<>())
        .computeIfAbsent(first.fileGroup(), folder -> new ArrayList<>(1))
        .add(file);
    indexes.put(file, files.size());
    files.add(file);
  }

  /**
   * Records what a row does to its key. The file is the one that the row was just written to, or
   * null for a delete.
   */
  void recordChange(PlacedRow row, @Nullable OpenFile file) {
    KeyChanges own = changes.get(row.table().path().folder());
    long before = own == null ? 0 : own.retainedBytes();
    if (own == null) {
      own = row.table().beginChanges();
      changes.put(row.table().path().folder(), own);
    }
    own.add(
        row,
        file == null ? 0 : requireNonNull(indexes.get(file)),
        file == null ? 0 : file.rows() - 1);
    long grown = own.retainedBytes() - before;
    if (grown != 0) budget.addOpen(grown);
    changeBytes += grown;
  }

  List<KeyChanges> changes() {
    return List.copyOf(changes.values());
  }

  long retainedBytes() {
    return changeBytes + files.stream().mapToLong(OpenFile::retainedBytes).sum();
  }

  /**
   * Stops counting the files as open in the memory budget, and returns the bytes that they hold.
   */
  long release() {
    budget.addOpen(-changeBytes);
    return changeBytes + files.stream().mapToLong(OpenFile::release).sum();
  }
}
