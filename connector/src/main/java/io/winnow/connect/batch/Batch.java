package io.winnow.connect.batch;

import io.winnow.connect.file.OpenFile;
import io.winnow.connect.table.PlacedRow;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The files that one partition has open, which are committed together. On the task's thread. */
final class Batch {
  private final Map<String, Map<Object, List<OpenFile>>> byTableAndFolder = new HashMap<>();
  private final List<OpenFile> files = new ArrayList<>();
  private final Rotation rotation;
  private final long startedAt;

  Batch(Rotation rotation, long startedAt) {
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

  /** Returns the open file that took the row; null if none can. */
  @Nullable OpenFile write(PlacedRow row) {
    // Schemas that cannot share a file each keep one open, so taking turns makes no tiny files.
    List<OpenFile> candidates =
        byTableAndFolder
            .getOrDefault(row.table().path().folder(), Map.of())
            .getOrDefault(row.destination(), List.of());
    for (int i = candidates.size() - 1; i >= 0; i--)
      if (candidates.get(i).write(row)) return candidates.get(i);
    return null;
  }

  /** Adds a new file, unless its first row is a bad record. */
  void add(OpenFile file, PlacedRow first) {
    if (!file.write(first)) throw new IllegalStateException("an empty file refused a row");
    byTableAndFolder
        .computeIfAbsent(first.table().path().folder(), table -> new HashMap<>())
        .computeIfAbsent(first.destination(), folder -> new ArrayList<>(1))
        .add(file);
    files.add(file);
  }

  /** Takes the files off the books of open files, and returns what they held. */
  long release() {
    return files.stream().mapToLong(OpenFile::release).sum();
  }
}
