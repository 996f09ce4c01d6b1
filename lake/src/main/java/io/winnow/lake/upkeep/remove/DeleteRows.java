package io.winnow.lake.upkeep.remove;

import io.winnow.format.FormatException;
import io.winnow.format.file.ParquetFile;
import io.winnow.format.query.Filter;
import io.winnow.format.read.FilterEvaluator;
import io.winnow.format.schema.Struct;
import io.winnow.lake.change.RemovalReport;
import io.winnow.lake.change.TableSnapshot;
import io.winnow.lake.commit.CommitException;
import io.winnow.lake.commit.CommitLog;
import io.winnow.lake.commit.CommitLogs;
import io.winnow.lake.commit.PartitionProgress;
import io.winnow.lake.merge.CompactionSettings;
import io.winnow.lake.merge.FileEdits;
import io.winnow.lake.metadata.RemovalLog;
import io.winnow.lake.metadata.TableException;
import io.winnow.lake.origin.FileName;
import io.winnow.lake.origin.Partition;
import io.winnow.lake.origin.RowOrigins;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.store.StoreException;
import io.winnow.lake.table.Table;
import io.winnow.lake.table.TableWriters;
import java.util.BitSet;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/**
 * Erases the matching rows from everything that was committed before it started. It can run beside
 * tasks and compaction, and can be run again after an interruption.
 */
public final class DeleteRows {
  /** A further pass is needed each time that a merge moves rows during a pass. */
  private static final int MAX_PASSES = 20;

  private final Table table;
  private final Filter filter;
  private final CompactionSettings settings;
  private final RemovalReport removal;
  private final Set<String> clean = new HashSet<>();

  public DeleteRows(
      Table table, Filter filter, CompactionSettings settings, RemovalReport removal) {
    this.table = table;
    Struct type = table.schema().type();
    this.filter = filter.in(type);
    FilterEvaluator.check(this.filter, type);
    this.settings = settings;
    this.removal = removal;
  }

  public void run() {
    run(this::eraseEverywhere);
  }

  /** Hides the rows from queries with deletion vectors, and leaves them in their files. */
  public void mark() {
    table
        .snapshot()
        .deletes()
        .whyCannotMark()
        .ifPresent(
            reason -> {
              throw new TableException(reason);
            });
    run(
        () -> {
          for (int pass = 1; !markInFiles(); pass++) checkPasses(pass);
        });
  }

  /** Returns false if a file has changed since the snapshot. */
  private boolean markInFiles() {
    TableSnapshot snapshot = table.snapshot();
    Map<String, BitSet> marked = new TreeMap<>();
    List<ObjectStore.Item> files = snapshot.files();
    for (ObjectStore.Item item : files) {
      removal.countFile(files.size());
      BitSet rows = snapshot.rowsToErase(snapshot.read(item), filter);
      if (!rows.isEmpty()) rows.andNot(snapshot.deletes().deletedRows(item));
      if (!rows.isEmpty()) marked.put(item.key(), rows);
    }
    if (!marked.isEmpty() && !removal.isDryRun() && !snapshot.deletes().markDeleted(marked))
      return false;
    marked.forEach(
        (key, rows) -> removal.recordRemoval(rows.cardinality(), table.store().url(key)));
    return true;
  }

  private void run(Runnable work) {
    if (removal.isDryRun()) {
      work.run();
      return;
    }
    table.prepareForChanges();
    TableWriters writers = new TableWriters(table);
    Map<Partition, CommitLog> before = writers.logs();
    checkNoRewind(before, before);
    writers.publishAllCommits();
    if (!before.isEmpty()) new RemovalLog(table.path()).recordErasure(System.currentTimeMillis());
    work.run();
    checkNoRewind(before, writers.logs());
  }

  private void eraseEverywhere() {
    for (int pass = 1; !eraseFromFiles(pass > 1); pass++) checkPasses(pass);
    if (!removal.isDryRun()) {
      // Another program's unfinished merge may have inputs that hold rows which we erased from its
      // output, so we finish it.
      table.prepareForChanges();
      Collection<CommitLog> logs = new TableWriters(table).logs().values();
      table.publish(logs);
      CommitLogs.removeColumnBounds(logs);
    }
    table.eraseOutsideDataFiles(filter, removal);
    new RewoundCopies(table.path()).erase(table.snapshot(), filter, removal);
  }

  private void checkPasses(int pass) {
    if (pass == MAX_PASSES)
      throw new StoreException(
          StoreException.Reason.TRANSIENT,
          table.url()
              + " is being compacted faster than rows can be deleted. Run this again, or raise compaction.interval.ms",
          null);
  }

  /** A concurrent rewind would not know about this delete, and would land the erased rows again. */
  private static void checkNoRewind(
      Map<Partition, CommitLog> before, Map<Partition, CommitLog> now) {
    now.forEach(
        (partition, log) -> {
          PartitionProgress earlier = before.getOrDefault(partition, log).progress();
          if (log.progress().rewinding() != null
              || (earlier.lastDataCommitOffset() >= 0
                  && !earlier.suffix().equals(log.progress().suffix())))
            throw new CommitException(
                partition,
                "it is being rewound, or its offsets have been set. Delete again once its records have landed");
        });
  }

  /** Returns false if a file was deleted or changed during the pass. */
  private boolean eraseFromFiles(boolean missedOne) {
    if (!removal.isDryRun()) table.prepareForChanges();
    TableSnapshot snapshot = table.snapshot();
    FileEdits edits = new FileEdits(snapshot, settings);
    List<ObjectStore.Item> files = snapshot.files();
    removal.skippedFiles().clear();
    Set<String> missing = missedOne ? snapshot.missingFiles() : Set.of();
    missing.forEach(
        key ->
            removal
                .skippedFiles()
                .put(
                    table.store().url(key), "it is missing; winnow verify tells how to mend that"));
    boolean sawAll = true;
    for (ObjectStore.Item item : files) {
      if (clean.contains(item.key()) || missing.contains(item.key())) continue;
      removal.countFile(files.size());
      try {
        sawAll &= FileEdits.runUnlessDeleted(() -> erase(item, snapshot, edits));
      } catch (FormatException e) {
        removal.skippedFiles().put(url(item), String.valueOf(e.getMessage()));
      } catch (StoreException e) {
        if (e.reason() != StoreException.Reason.ARCHIVED) throw e;
        removal.skippedFiles().put(url(item), "it is archived");
      }
    }
    return edits.finish() && sawAll;
  }

  private String url(ObjectStore.Item item) {
    return table.store().url(item.key());
  }

  private void erase(ObjectStore.Item item, TableSnapshot snapshot, FileEdits edits) {
    ParquetFile file = snapshot.read(item);
    BitSet rows = snapshot.rowsToErase(file, filter);
    // A table with a key also stores old versions of its rows. They are erased too, but not
    // counted.
    BitSet seen = (BitSet) rows.clone();
    if (!rows.isEmpty()) seen.andNot(snapshot.mode().replacedRows(item));
    int count = seen.cardinality();
    if (rows.isEmpty() || removal.isDryRun()) {
      clean.add(item.key());
      if (count > 0) removal.recordRemoval(count, url(item));
    } else if (snapshot.mergeRules().whyExcluded(file).isPresent()) {
      removal.skippedFiles().put(url(item), snapshot.mergeRules().whyExcluded(file).orElseThrow());
    } else if (!snapshot.siblingsOf(item).isEmpty()) {
      removal.skippedFiles().put(url(item), "a file of keys or headers lines up with its rows");
    } else if (!file.fromWinnow() && isAheadOfItsLog(item)) {
      removal
          .skippedFiles()
          .put(url(item), "it is another sink's, and the connector has yet to pass its records");
    } else {
      // An engine's deletes refer to the old file, so we apply them now.
      rows.or(snapshot.deletes().deletedRows(item));
      edits.dropRows(
          item,
          rows,
          RowOrigins.of(file).without(rows, origin -> false),
          () -> removal.recordRemoval(count, url(item)));
    }
  }

  /**
   * Whether the connector has yet to pass another sink's file. It will skip as many records as the
   * file has rows, so that count must not change.
   */
  private boolean isAheadOfItsLog(ObjectStore.Item item) {
    return FileName.of(item.key())
        .flatMap(
            name ->
                CommitLogs.of(table.store(), table.path().topicsDir(), name.partition())
                    .read()
                    .filter(entry -> entry.progress().nextOffset() <= name.start()))
        .isPresent();
  }
}
