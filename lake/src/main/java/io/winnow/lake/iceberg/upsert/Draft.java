package io.winnow.lake.iceberg.upsert;

import static java.util.Objects.requireNonNull;

import io.winnow.lake.change.ChangeKind;
import io.winnow.lake.iceberg.catalog.StoreIO;
import io.winnow.lake.iceberg.snapshot.LiveFiles;
import io.winnow.lake.iceberg.upsert.RecentChanges.Last;
import io.winnow.lake.iceberg.upsert.RecentChanges.Source;
import io.winnow.lake.store.ObjectStore;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import org.apache.iceberg.DataFile;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The changes of one snapshot, on top of an index that stays as it is until they are {@link #keep
 * kept}.
 */
final class Draft implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Draft.class);

  private final TableIndex index;
  private final KeyIndex changed = new KeyIndex();
  final List<IndexedFile> added = new ArrayList<>();

  /**
   * For each row that lacks values, the place of the row that has each. It is 0 while none is
   * known.
   */
  final Map<Long, Map<String, Long>> patches = new HashMap<>();

  /** The commits and times of the updates that began with such a 0. */
  private final Map<Long, Map.Entry<KeyedCommit, Long>> inNeed = new LinkedHashMap<>();

  @Nullable ChangeTime truncation;
  long stale;
  private long newKeys;
  private boolean isKept;

  Draft(TableIndex index, long changes, @Nullable ChangeTime truncation) {
    this.index = index;
    this.truncation = truncation;
    changed.makeRoom(changes, slot -> true);
  }

  /** The test is asked before a truncation, and says whether to carry it out. */
  void apply(KeyedCommit commit, ChangeList list, StoreIO io, BooleanSupplier mayTruncate) {
    Map<Integer, IndexedFile> files = new HashMap<>();
    commit
        .files()
        .forEach(
            (number, described) -> {
              DataFile file = described.get();
              IndexedFile known =
                  index.add(
                      new LiveFiles.Live(
                          new ObjectStore.Item(io.key(file.location()), file.fileSizeInBytes(), 0),
                          file,
                          List.of()));
              added.add(known);
              files.put(number, known);
            });
    Source source =
        new Source(list.header.topic(), list.header.partition(), list.header.generation());
    list.forEachGroup(
        group -> {
          for (ChangeList.Entry change : group) changed.prefetch(change.key().high());
          index.prefetch(group);
          for (ChangeList.Entry change : group)
            if (change.kind() != ChangeKind.TRUNCATE)
              apply(
                  change,
                  change.kind() == ChangeKind.PUT
                      ? KeyIndex.place(
                          requireNonNull(files.get(change.file())).number, change.row())
                      : 0,
                  source,
                  commit);
            else if (isNewTruncation(change.at()) && mayTruncate.getAsBoolean())
              truncate(change.at(), source);
        });
  }

  private void apply(ChangeList.Entry change, long place, Source source, KeyedCommit commit) {
    if (truncation != null && change.at().isBefore(truncation) && change.kind() == ChangeKind.PUT) {
      stale++;
      delete(place);
      return;
    }
    long slot = changed.find(change.key());
    KeyIndex holder = changed.isEmpty(slot) ? index.keys : changed;
    long held = changed.isEmpty(slot) ? index.keys.find(change.key()) : slot;
    long former = index.livePlace(holder.place(held));
    Last last = index.recent.bearingOn(change, holder.change(held));
    Verdict verdict = Verdict.on(change, source, last);
    if (verdict.applies()) {
      if (!change.unsent().isEmpty()) inherit(change, place, former, commit);
      delete(former);
      index.doublesOf(change.key()).forEach(this::delete);
    } else {
      stale++;
      if (place != 0 && former != 0 && !requireNonNull(last).source().equals(source))
        for (String field : last.inherited())
          if (!change.unsent().contains(field))
            patches.computeIfAbsent(former, first -> new HashMap<>()).put(field, place);
      delete(place);
    }
    Last remembered = verdict.remembered();
    if (remembered != null && holder.isEmpty(held)) newKeys++;
    if (remembered != null)
      changed.set(
          slot, change.key(), verdict.applies() ? place : former, index.recent.add(remembered));
  }

  private void inherit(ChangeList.Entry change, long place, long former, KeyedCommit commit) {
    Map<String, Long> sources = new HashMap<>(2);
    for (String field : change.unsent())
      sources.put(field, patches.getOrDefault(former, Map.of()).getOrDefault(field, former));
    patches.put(place, sources);
    if (sources.containsValue(0L))
      inNeed.put(place, inNeed.getOrDefault(former, Map.entry(commit, change.at().time())));
  }

  void delete(long known) {
    long place = index.livePlace(known);
    if (place == 0) return;
    requireNonNull(index.fileAt(place)).dying.set(KeyIndex.rowOf(place));
    if (!patches.isEmpty()) patches.remove(place);
  }

  private boolean isNewTruncation(ChangeTime at) {
    return truncation == null
        || !(at.isBefore(truncation)
            || (at.position() != 0 && at.position() == truncation.position()));
  }

  /** Other partitions may be ahead of the one that brings it, so their newer rows stay. */
  private void truncate(ChangeTime at, Source source) {
    truncation = at;
    for (KeyIndex keys : List.of(index.keys, changed))
      keys.forEachSlot(
          slot -> {
            Last last = index.recent.get(keys.change(slot));
            if (last != null
                && !last.at().isBefore(at)
                && (!last.source().equals(source) || last.at().bothHavePositions(at))) return;
            delete(keys.place(slot));
            index.doublesOf(keys.key(slot)).forEach(this::delete);
          });
  }

  /** Throws RowNeededException unless each row has a source for all that it lacks. */
  void checkComplete() {
    inNeed.forEach(
        (place, update) ->
            patches.getOrDefault(place, Map.of()).entrySet().stream()
                .filter(source -> source.getValue() == 0)
                .findFirst()
                .ifPresent(
                    source -> {
                      RowNeededException need =
                          new RowNeededException(
                              update.getKey(), update.getValue(), source.getKey());
                      if (!update.getKey().mayBeGivenUp()) throw need;
                      LOG.warn(
                          "{}: {}. As the offsets have been set since, that row is left out",
                          update.getKey().partition(),
                          need.getMessage());
                      delete(place);
                    }));
  }

  /** For when the snapshot is known to have been committed. */
  void keep() {
    isKept = true;
    index.files().forEach(file -> file.dead.or(file.dying));
    // Keys in the order of their hashes would crowd one end of an index that grew as they came.
    if (!index.keys.hasRoomFor(newKeys)) index.makeRoom(changed.size());
    changed.forEachSlot(slot -> index.keys.take(changed, slot));
  }

  @Override
  public void close() {
    changed.close();
    if (!isKept) added.forEach(index::remove);
    index.files().forEach(file -> file.dying = new BitSet());
  }
}
