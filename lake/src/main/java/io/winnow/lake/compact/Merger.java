package io.winnow.lake.compact;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.winnow.format.FormatException;
import io.winnow.format.file.ParquetFile;
import io.winnow.format.stitch.Merge;
import io.winnow.format.stitch.Stitcher;
import io.winnow.lake.commit.FileName;
import io.winnow.lake.commit.Origin;
import io.winnow.lake.compact.CompactionReport.Cause;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.store.PendingFile;
import io.winnow.lake.store.StoreException;
import io.winnow.lake.store.Upload;
import io.winnow.lake.table.CompactionPlan;
import io.winnow.lake.table.PlanLog;
import io.winnow.lake.table.Table;
import java.util.List;
import java.util.Optional;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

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
    List<String> inputs = keys(merge);
    Upload upload = new Upload(store, outputKey(inputs.get(0)));
    List<Origin> origins =
        merge.inputs().stream().flatMap(file -> Origin.of(file).stream()).toList();
    upload.label(settings.tags().ofMerged(store.labels(inputs.get(0)), origins));
    Stitcher.Result result;
    try {
      UploadTarget target = new UploadTarget(upload, store.minPartBytes(), bytes(merge), throttle);
      result =
          new Stitcher(merge, settings.writer(), target)
              .stitch(settings.mode(), settings.smallRowGroupBytes(), Origin.entries(origins));
      target.flush();
    } catch (FormatException | StoreException e) {
      upload.abort();
      throw e;
    }
    CompactionPlan plan =
        new CompactionPlan(
            upload.finish(), inputs, result.rows(), System.currentTimeMillis(), mark.nonce);
    if (!plans.append(new PlanLog.Numbered(mark.number + 1, plan))) {
      upload.abort();
      report.leave(scope, Cause.NOT_NOW, "another compactor is at work here");
      return false;
    }
    // These began before this plan won, so no plan can ever list them.
    orphans.forEach(store::abort);
    hasAbortedOrphans = true;
    boolean done = carryThrough(plan);
    mark = new Mark(mark.number + 1, plan.output().nonce());
    plans.prune(mark.number);
    if (done) report.add(describe(merge, upload.key(), result));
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

  private static String outputKey(String firstInput) {
    FileName name = FileName.parse(firstInput);
    String suffix = FileName.newSuffix('c');
    return Table.folderOf(firstInput)
        + (name == null
            ? "compacted-" + suffix + ".parquet"
            : name.stem() + name.delimiter() + suffix + name.extension());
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

  static List<String> keys(Merge merge) {
    return merge.inputs().stream().map(file -> ((ObjectStore.Stored) file.source()).key()).toList();
  }

  private static long bytes(Merge merge) {
    return merge.inputs().stream().mapToLong(file -> file.source().size()).sum();
  }

  static CompactionReport.Merged describe(
      Merge merge, @Nullable String output, Stitcher.@Nullable Result result) {
    return new CompactionReport.Merged(
        keys(merge),
        bytes(merge),
        merge.inputs().stream().mapToLong(file -> file.footer().num_rows).sum(),
        output,
        result);
  }
}
