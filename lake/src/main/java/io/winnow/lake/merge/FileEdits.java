package io.winnow.lake.merge;

import io.winnow.format.FormatException;
import io.winnow.format.schema.Struct;
import io.winnow.format.stitch.MergeInputs;
import io.winnow.format.stitch.Stitcher;
import io.winnow.lake.change.Change;
import io.winnow.lake.change.TableMode;
import io.winnow.lake.change.TableSnapshot;
import io.winnow.lake.origin.RowOrigins;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.store.StoreException;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import java.util.stream.Stream;

/**
 * Merges, rewrites and removes files of a snapshot, and commits the edits in batches that suit the
 * table. An edit fails only if another program has changed its file in the meantime. The caller can
 * then take a new snapshot and try again. Not thread-safe.
 */
public final class FileEdits {
  private final TableSnapshot snapshot;
  private final CompactionSettings settings;
  private final LongConsumer throttle;

  /** The uncommitted replacements, each with a callback that learns whether it was made. */
  private final Map<Change.Replacement, Consumer<Boolean>> pending = new LinkedHashMap<>();

  private boolean keepsRows = true;
  private boolean allCommitted = true;

  public FileEdits(TableSnapshot snapshot, CompactionSettings settings) {
    this(snapshot, settings, bytes -> {});
  }

  /** The throttle is called with the number of bytes written, and may sleep. */
  public FileEdits(TableSnapshot snapshot, CompactionSettings settings, LongConsumer throttle) {
    this.snapshot = snapshot;
    this.settings = settings;
    this.throttle = throttle;
  }

  /**
   * Merges files into one. Returns false if another program has changed one of them.
   *
   * @throws FormatException if an input is damaged; it names the file, and nothing has changed
   */
  public boolean merge(MergeInputs merge, CompactionReport report) {
    TableMode mode = snapshot.mode();
    return replace(
        merge,
        mode.needsOutput(merge)
            ? List.of(write(merge, mode.originsOf(merge, settings.maxOrigins()), settings.mode()))
            : List.of(),
        false,
        report);
  }

  /** Like {@link #merge}, but writes the rows in the table's sort order, to one or more files. */
  public boolean sort(MergeInputs merge, long memoryBytes, CompactionReport report) {
    return replace(
        merge, SortedUploads.write(snapshot, merge, settings, memoryBytes, throttle), true, report);
  }

  private boolean replace(
      MergeInputs merge, List<MergedUpload> uploads, boolean isSorted, CompactionReport report) {
    CompactionReport.Merged described = MergedUpload.describe(merge, uploads);
    return add(
        new Change.Replacement(
            described.inputs(),
            uploads.stream().map(MergedUpload::file).toList(),
            merge.rows(),
            isSorted),
        made -> {
          if (made) report.add(described);
          else
            report.skip(
                described.inputs().get(0),
                CompactionReport.Cause.NOT_NOW,
                "another program has changed it or its neighbours meanwhile");
        });
  }

  /**
   * Replaces a file with a copy that lacks some rows.
   *
   * @param origins the origins of the new file
   * @param done runs once the replacement has been committed
   */
  public void dropRows(ObjectStore.Item file, BitSet rows, RowOrigins origins, Runnable done) {
    MergeInputs merge = snapshot.mergeRules().newMerge(Struct.EMPTY);
    merge.add(snapshot.path().read(file));
    merge.drop(rows);
    addRemoval(
        new Change.Replacement(
            List.of(file.key()),
            List.of(write(merge, origins, Stitcher.Mode.COPY).file()),
            merge.rows(),
            false),
        done);
  }

  /** Removes a file and its sibling files. */
  public void remove(ObjectStore.Item file, Runnable done) {
    addRemoval(
        new Change.Replacement(
            Stream.concat(Stream.of(file), snapshot.siblingsOf(file).stream())
                .map(ObjectStore.Item::key)
                .toList(),
            List.of(),
            0,
            false),
        done);
  }

  /** Commits the remaining edits, and returns whether every edit has been made. */
  public boolean finish() {
    commit();
    return allCommitted;
  }

  /** Runs work on a file, and returns false if the file has been deleted since the snapshot. */
  public static boolean runUnlessDeleted(Runnable work) {
    try {
      work.run();
      return true;
    } catch (StoreException e) {
      if (e.reason() != StoreException.Reason.NOT_FOUND
          && e.reason() != StoreException.Reason.UPLOAD_GONE) throw e;
      return false;
    }
  }

  private MergedUpload write(MergeInputs merge, RowOrigins origins, Stitcher.Mode mode) {
    return MergedUpload.write(
        snapshot.path().store(),
        merge,
        origins,
        snapshot.mergeRules().footerEntries(),
        MergedUpload.keyFor(merge),
        mode,
        settings,
        throttle);
  }

  private void addRemoval(Change.Replacement replacement, Runnable done) {
    keepsRows = false;
    add(
        replacement,
        made -> {
          if (made) done.run();
        });
  }

  private boolean add(Change.Replacement replacement, Consumer<Boolean> outcome) {
    pending.put(replacement, outcome);
    return !snapshot.isFull(
            new Change(List.copyOf(pending.keySet()), keepsRows), settings.targetBytes())
        || commit();
  }

  private boolean commit() {
    if (pending.isEmpty()) return true;
    Map<Change.Replacement, Consumer<Boolean>> all = new LinkedHashMap<>(pending);
    pending.clear();
    boolean madeEarlier = allCommitted;
    allCommitted = false;
    Set<Change.Replacement> made =
        snapshot.commit(new Change(List.copyOf(all.keySet()), keepsRows));
    all.forEach((replacement, outcome) -> outcome.accept(made.contains(replacement)));
    allCommitted = madeEarlier && made.size() == all.size();
    return made.size() == all.size();
  }
}
