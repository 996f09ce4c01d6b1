package io.winnow.lake.iceberg.upsert;

import io.winnow.lake.iceberg.snapshot.LiveFiles;
import java.util.BitSet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A data file as the index knows it. */
final class IndexedFile {
  final int number;
  LiveFiles.Live live;

  /** The rows that the table has deleted. */
  BitSet dead = new BitSet();

  /** Those that the snapshot being made deletes. */
  BitSet dying = new BitSet();

  /** Null while the table has it. */
  @Nullable MovedRows moved;

  /** The files whose places lead to this one. */
  List<IndexedFile> predecessors = List.of();

  IndexedFile(int number, LiveFiles.Live live) {
    this.number = number;
    this.live = live;
  }

  /** Through how many rewrites a place may lead here. */
  int moves() {
    return predecessors.stream().mapToInt(file -> 1 + file.moves()).max().orElse(0);
  }

  boolean has(int row) {
    return !dead.get(row) && !dying.get(row);
  }

  BitSet deadAndDying() {
    BitSet all = (BitSet) dead.clone();
    all.or(dying);
    return all;
  }
}
