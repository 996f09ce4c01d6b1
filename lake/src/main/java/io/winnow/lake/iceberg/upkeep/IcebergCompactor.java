package io.winnow.lake.iceberg.upkeep;

import static java.util.Objects.requireNonNull;

import io.winnow.format.FormatException;
import io.winnow.format.file.ParquetFile;
import io.winnow.format.stitch.Covering;
import io.winnow.format.stitch.MergeInputs;
import io.winnow.format.stitch.Stitcher;
import io.winnow.lake.iceberg.catalog.IcebergCatalog;
import io.winnow.lake.iceberg.catalog.LoadedTable;
import io.winnow.lake.iceberg.catalog.TableName;
import io.winnow.lake.iceberg.read.LiveFiles;
import io.winnow.lake.merge.CompactionReport;
import io.winnow.lake.merge.CompactionSettings;
import io.winnow.lake.merge.MergePlanner;
import io.winnow.lake.merge.MergedUpload;
import io.winnow.lake.metadata.TablePath;
import io.winnow.lake.store.ObjectStore;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.LongConsumer;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.RewriteFiles;
import org.apache.iceberg.util.StructLikeWrapper;
import org.jspecify.annotations.Nullable;

/**
 * Merges an Iceberg table's small files, across topic partitions, and puts the merged ones in their
 * place by one commit. Files that have delete files are left to engines. Any number may run at
 * once.
 */
public final class IcebergCompactor {
  /** A merged file, and the files that it replaces. */
  private record Replacement(
      List<LiveFiles.Live> inputs, Successor output, CompactionReport.Merged described) {}

  private final IcebergCatalog catalog;
  private final TableName name;
  private final CompactionSettings settings;
  private final CompactionReport report;
  private final LongConsumer throttle;
  private final List<Replacement> pending = new ArrayList<>();

  /** The throttle is told of bytes as they are written, and may sleep. */
  public IcebergCompactor(
      IcebergCatalog catalog,
      TableName name,
      CompactionSettings settings,
      CompactionReport report,
      LongConsumer throttle) {
    this.catalog = catalog;
    this.name = name;
    this.settings = settings;
    this.report = report;
    this.throttle = throttle;
  }

  /** The choice is given one folder's small files, and returns those to merge now. */
  public void run(LoadedTable table, UnaryOperator<List<ObjectStore.Item>> choice, boolean dryRun) {
    Map<String, LiveFiles.Live> files = LiveFiles.of(table);
    Map<List<Object>, List<ObjectStore.Item>> groups = new LinkedHashMap<>();
    files.forEach(
        (key, live) -> {
          if (live.file().format() != FileFormat.PARQUET || !settings.isSmall(live.item().size()))
            return;
          if (live.deletes().isEmpty())
            groups
                .computeIfAbsent(
                    List.of(
                        TablePath.folderOf(key),
                        live.file().specId(),
                        StructLikeWrapper.forType(
                                table.metadata().spec(live.file().specId()).partitionType())
                            .set(live.file().partition())),
                    group -> new ArrayList<>())
                .add(live.item());
          else
            report.leave(key, CompactionReport.Cause.NOT_NOW, "an engine has deleted rows of it");
        });
    MergePlanner planner = planner(table, files, dryRun);
    Covering ids = Successor.fieldIdsOf(table.io().store(), name);
    for (List<ObjectStore.Item> group : groups.values())
      MergePlanner.guarded(
          name.toString(), report, () -> planner.mergeSmall(choice.apply(group), ids));
    commit();
  }

  /** Rewrites the files that lack values in the sidecars that the table requires. */
  public void cover(LoadedTable table, Covering covering, boolean dryRun) {
    rewrite(table, covering, file -> file.fromWinnow() && covering.isNeededBy(file), dryRun);
  }

  /**
   * Rewrites the files that {@link CompactionSettings#mends need it}, whatever their size. That
   * reads every footer, so the table notes when none is left.
   */
  public void mend(boolean dryRun) {
    LoadedTable table = catalog.load(name).orElse(null);
    if (table == null || !table.has(LoadedTable.FOLDER)) return;
    if (table.has(LoadedTable.WHOLE_STRUCTS) && settings.mode() != Stitcher.Mode.REWRITE) return;
    int merges = report.merges().size();
    for (LiveFiles.Live live : LiveFiles.of(table).values())
      if (!live.deletes().isEmpty()
          && live.file().format() == FileFormat.PARQUET
          && new TablePath(table.io().store(), name.folder()).read(live.item()).lacksMembers())
        report.leave(
            live.item().key(),
            CompactionReport.Cause.NOT_NOW,
            "it lacks members of its structs, and an engine has deleted rows of it: have the engine rewrite it");
    boolean sawAll =
        rewrite(
            table,
            Successor.fieldIdsOf(table.io().store(), name),
            file -> file.fromWinnow() && settings.mends(file),
            dryRun);
    if (dryRun || !sawAll || report.merges().size() > merges || !report.leftAlone().isEmpty())
      return;
    catalog.change(
        name,
        found -> {
          found.ifPresent(
              now -> now.commit(now.metadata(), Map.of(LoadedTable.WHOLE_STRUCTS, "true")));
          return true;
        });
  }

  /** Returns whether it came to its end. */
  private boolean rewrite(
      LoadedTable table, Covering covering, Predicate<ParquetFile> needsIt, boolean dryRun) {
    Map<String, LiveFiles.Live> files = LiveFiles.of(table);
    List<ObjectStore.Item> rewritable =
        files.values().stream()
            .filter(live -> live.deletes().isEmpty() && live.file().format() == FileFormat.PARQUET)
            .map(LiveFiles.Live::item)
            .toList();
    boolean done =
        MergePlanner.guarded(
            name.toString(),
            report,
            () -> planner(table, files, dryRun).rewrite(rewritable, covering, needsIt));
    commit();
    return done;
  }

  private MergePlanner planner(
      LoadedTable table, Map<String, LiveFiles.Live> files, boolean dryRun) {
    return new MergePlanner(
        new TablePath(table.io().store(), name.folder()),
        settings,
        MergePlanner.Takes.ICEBERG_FILES,
        report,
        merge -> {
          if (dryRun) report.add(MergedUpload.describe(merge, null));
          else merge(table, merge, files);
          return true;
        });
  }

  private void merge(LoadedTable table, MergeInputs merge, Map<String, LiveFiles.Live> files) {
    ObjectStore store = table.io().store();
    List<LiveFiles.Live> inputs =
        MergedUpload.keys(merge).stream().map(key -> requireNonNull(files.get(key))).toList();
    Successor output =
        Successor.write(
            table,
            inputs.get(0).file(),
            merge,
            MergedUpload.originsOf(merge),
            settings.mode(),
            settings,
            throttle);
    MergedUpload upload = output.upload();
    long listed = inputs.stream().mapToLong(input -> input.file().recordCount()).sum();
    long stored =
        new ParquetFile(store.source(upload.file().key(), upload.file().size())).footer().num_rows;
    if (stored != listed) {
      store.delete(upload.file().key());
      throw new FormatException(
          "a merge of "
              + store.url(inputs.get(0).item().key())
              + " and others has "
              + stored
              + " rows, but their manifests say "
              + listed);
    }
    pending.add(new Replacement(inputs, output, MergedUpload.describe(merge, upload)));
    if (pending.stream().mapToLong(one -> one.output.file().fileSizeInBytes()).sum()
        >= settings.targetBytes()) commit();
  }

  /** If this throws, it is not known whether the merged files are in the table, so they stay. */
  private void commit() {
    if (pending.isEmpty()) return;
    List<Replacement> all = List.copyOf(pending);
    pending.clear();
    Set<String> inTable =
        catalog.change(name, found -> found.map(table -> replace(table, all)).orElse(Set.of()));
    for (Replacement one : all) {
      String key = requireNonNull(one.described.output());
      if (inTable.contains(key)) report.add(one.described);
      else
        report.leave(
            one.inputs.get(0).item().key(),
            CompactionReport.Cause.NOT_NOW,
            "another program has changed it or its neighbours meanwhile");
      if (!inTable.contains(key)) catalog.io().store().delete(key);
    }
  }

  /**
   * Makes the replacements whose inputs are as they were, and returns the keys of their outputs.
   */
  private static Set<String> replace(LoadedTable table, List<Replacement> all) {
    Map<String, LiveFiles.Live> now = LiveFiles.of(table);
    List<Replacement> valid =
        all.stream()
            .filter(
                one ->
                    one.output.isIntactIn(table)
                        && one.inputs.stream()
                            .allMatch(input -> isUntouched(now.get(input.item().key()))))
            .toList();
    if (!valid.isEmpty()) {
      RewriteFiles rewrite =
          table
              .api(Map.of())
              .newRewrite()
              .validateFromSnapshot(table.metadata().currentSnapshot().snapshotId());
      for (Replacement one : valid) {
        one.inputs.forEach(input -> rewrite.deleteFile(input.file()));
        rewrite.addFile(one.output.file());
      }
      LoadedTable.commit(rewrite);
    }
    // A catalog's client may have repeated a commit that had landed, and called the repeat a
    // conflict.
    return all.stream()
        .map(one -> requireNonNull(one.described.output()))
        .filter(
            key ->
                now.containsKey(key)
                    || valid.stream().anyMatch(one -> key.equals(one.described.output())))
        .collect(Collectors.toSet());
  }

  private static boolean isUntouched(LiveFiles.@Nullable Live file) {
    return file != null && file.deletes().isEmpty();
  }
}
