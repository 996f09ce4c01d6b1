package io.winnow.lake.compact;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.winnow.format.FormatException;
import io.winnow.format.file.ParquetFile;
import io.winnow.format.stitch.Merge;
import io.winnow.lake.commit.FileName;
import io.winnow.lake.compact.CompactionReport.Cause;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.store.PendingFile;
import io.winnow.lake.store.StoreException;
import io.winnow.lake.table.CompactionPlan;
import io.winnow.lake.table.PlanLog;
import io.winnow.lake.table.Table;
import java.util.List;
import java.util.Optional;
import java.util.function.LongConsumer;

/**
 * Makes one scope's merges, each as a plan that is recorded and then carried through. Any number
 * may work on one scope: files are opened only after the newest plan is through, so winning the
 * next number proves that no other plan has touched them.
 */
final class Merger {
  /** The newest plan that is known to be through: its number, and its output's nonce. */
  record Mark(@JsonProperty("number") long number, @JsonProperty("nonce") String nonce) {
    static final Mark NONE = new Mark(0, "");
  }

  private final Table table;
  private final ObjectStore store;
  private final String scope;
  private final PlanLog plans;
  private final CompactionSettings settings;
  private final CompactionReport report;
  private final LongConsumer throttle;
  private Mark mark;
  private boolean hasAbortedOrphans;

  /** The throttle is told of bytes as they are written, and may sleep. */
  Merger(
      Table table,
      String scope,
      Mark mark,
      CompactionSettings settings,
      CompactionReport report,
      LongConsumer throttle) {
    this.table = table;
    this.scope = scope;
    this.mark = mark;
    this.settings = settings;
    this.report = report;
    this.throttle = throttle;
    store = table.store();
    plans = new PlanLog(table, scope);
  }

  Mark mark() {
    return mark;
  }

  /** Finishes a plan that is newer than the mark, and returns its output if that has come. */
  Optional<PendingFile> catchUp() {
    PlanLog.Numbered newest = plans.newestAfter(mark.number);
    if (newest == null) return Optional.empty();
    if (newest.plan().isLast())
      throw new FormatException(
          table.url()
              + " has become an Iceberg table, whose files are not merged as those of a folder");
    boolean done = carryThrough(newest.plan());
    mark = new Mark(newest.number(), newest.plan().output().nonce());
    return done ? Optional.of(newest.plan().output()) : Optional.empty();
  }

  /**
   * Returns false if no more merges should be tried now.
   *
   * @throws FormatException naming the file, for a damaged input; nothing has changed then
   */
  boolean merge(Merge merge) {
    List<ObjectStore.OpenUpload> orphans = hasAbortedOrphans ? List.of() : orphans();
    MergedUpload upload =
        MergedUpload.write(
            store, merge, MergedUpload.keyFor(merge), settings.mode(), settings, throttle);
    CompactionPlan plan =
        new CompactionPlan(
            upload.file(),
            MergedUpload.keys(merge),
            upload.result().rows(),
            System.currentTimeMillis(),
            mark.nonce);
    if (!plans.append(new PlanLog.Numbered(mark.number + 1, plan))) {
      store.abort(upload.file().open());
      report.leave(scope, Cause.NOT_NOW, "another compactor is at work here");
      return false;
    }
    // These began before this plan won, so no plan can ever list them.
    orphans.forEach(store::abort);
    hasAbortedOrphans = true;
    boolean done = carryThrough(plan);
    mark = new Mark(mark.number + 1, plan.output().nonce());
    plans.prune(mark.number);
    if (done) report.add(MergedUpload.describe(merge, upload));
    return done;
  }

  private List<ObjectStore.OpenUpload> orphans() {
    return store.uploads(table.folder()).stream()
        .filter(
            o ->
                PlanLog.scopeOf(o.key()).equals(scope)
                    && FileName.of(o.key())
                        .map(FileName::compacted)
                        .orElse(o.key().contains("compacted-c")))
        .toList();
  }

  /** Returns false if the plan's output is gone, in which case no input is touched. */
  private boolean carryThrough(CompactionPlan plan) {
    PendingFile output = plan.output();
    // No other writer knows the output's key, so whatever stands there is the output.
    if (!store.complete(output.open(), output.parts()) && store.head(output.key()) == null) {
      // A store that has refused the upload must not come to accept it from a stalled compactor.
      store.abort(output.open());
      if (store.head(output.key()) == null) return false;
    }
    if (plan.inputs().stream().noneMatch(key -> store.head(key) != null)) return true;
    try {
      long rows = new ParquetFile(store.source(output.key(), output.size())).footer().num_rows;
      if (rows != plan.rows())
        throw new FormatException(
            store.url(output.key()) + " has " + rows + " rows, not " + plan.rows());
    } catch (FormatException e) {
      if (plan.inputs().stream().allMatch(key -> store.head(key) != null))
        store.delete(output.key());
      throw e;
    } catch (StoreException e) {
      if (e.reason() != StoreException.Reason.NOT_FOUND) throw e;
      return false;
    }
    plan.inputs().forEach(store::delete);
    return true;
  }

  /** Finishes the newest plan, and records one after which there can be none. */
  void end() {
    while (true) {
      PlanLog.Numbered newest = plans.newestAfter(0);
      if (newest != null && newest.plan().isLast()) return;
      if (newest != null) carryThrough(newest.plan());
      plans.append(
          new PlanLog.Numbered(
              newest == null ? 1 : newest.number() + 1,
              CompactionPlan.last(
                  table.folder(), newest == null ? "" : newest.plan().output().nonce())));
    }
  }
}
