package io.winnow.lake.upkeep.remove;

import io.winnow.format.file.ParquetFile;
import io.winnow.format.stitch.Covering;
import io.winnow.format.stitch.MergeInputs;
import io.winnow.format.stitch.Stitcher;
import io.winnow.lake.commit.Origin;
import io.winnow.lake.iceberg.catalog.IcebergFiles;
import io.winnow.lake.iceberg.catalog.LoadedTable;
import io.winnow.lake.iceberg.read.IcebergContents;
import io.winnow.lake.iceberg.read.LiveFiles;
import io.winnow.lake.iceberg.upkeep.Successor;
import io.winnow.lake.merge.CompactionSettings;
import io.winnow.lake.metadata.TablePath;
import io.winnow.lake.store.ObjectStore;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.OverwriteFiles;
import org.apache.iceberg.Snapshot;
import org.jspecify.annotations.Nullable;

/** Edits an Iceberg table by one snapshot for each pass. */
final class IcebergEdits implements Edits {
  /** A file that is only removed has no successor. */
  private record Edit(LiveFiles.Live old, @Nullable Successor successor, Runnable done) {
    boolean fits(Map<String, LiveFiles.Live> files) {
      LiveFiles.Live now = files.get(old.item().key());
      return now != null && deletesOf(now).equals(deletesOf(old));
    }
  }

  private final TablePath table;
  private final IcebergContents iceberg;
  private final CompactionSettings settings;
  private final List<Edit> pending = new ArrayList<>();
  private Covering fieldIds = Covering.NONE;

  IcebergEdits(TablePath table, IcebergContents iceberg, CompactionSettings settings) {
    this.table = table;
    this.iceberg = iceberg;
    this.settings = settings;
  }

  private static Set<String> deletesOf(LiveFiles.Live file) {
    return file.deletes().stream().map(DeleteFile::location).collect(Collectors.toSet());
  }

  @Override
  public List<ObjectStore.Item> files() {
    List<ObjectStore.Item> files = table.files();
    fieldIds = Successor.fieldIdsOf(table.store(), iceberg.name());
    return files;
  }

  @Override
  public List<ObjectStore.Item> siblingsOf(ObjectStore.Item file) {
    return List.of();
  }

  @Override
  public void rewrite(ObjectStore.Item file, BitSet dropped, List<Origin> origins, Runnable done) {
    MergeInputs merge = new MergeInputs(IcebergFiles.RULES, fieldIds);
    merge.add(new ParquetFile(table.store().source(file.key(), file.size())));
    merge.drop(dropped);
    LiveFiles.Live old = iceberg.live(file);
    pending.add(
        new Edit(
            old,
            Successor.write(
                iceberg.table(),
                old.file(),
                merge,
                origins,
                Stitcher.Mode.COPY,
                settings,
                bytes -> {}),
            done));
  }

  @Override
  public void remove(ObjectStore.Item file, Runnable done) {
    pending.add(new Edit(iceberg.live(file), null, done));
  }

  /** If this throws, it is not known whether the successors are in the table, so they stay. */
  @Override
  public boolean finish() {
    if (pending.isEmpty()) return true;
    List<Edit> all = List.copyOf(pending);
    pending.clear();
    Set<Edit> made =
        iceberg
            .catalog()
            .change(
                iceberg.name(),
                found -> found.map(current -> commit(current, all)).orElse(Set.of()));
    for (Edit edit : all) {
      if (made.contains(edit)) edit.done.run();
      else if (edit.successor != null) table.store().delete(edit.successor.key());
    }
    return made.size() == all.size();
  }

  private static Set<Edit> commit(LoadedTable current, List<Edit> all) {
    Map<String, LiveFiles.Live> files = LiveFiles.of(current);
    Set<Edit> made = Collections.newSetFromMap(new IdentityHashMap<>());
    OverwriteFiles overwrite = current.api(Map.of()).newOverwrite();
    for (Edit edit : all) {
      if (!edit.fits(files) || (edit.successor != null && !edit.successor.isIntactIn(current)))
        continue;
      made.add(edit);
      overwrite.deleteFile(edit.old.file());
      if (edit.successor != null) overwrite.addFile(edit.successor.file());
    }
    if (!made.isEmpty()) LoadedTable.commit(overwrite);
    // A catalog's client may have repeated a commit that had landed, and called that a conflict.
    all.stream()
        .filter(edit -> edit.successor != null && files.containsKey(edit.successor.key()))
        .forEach(made::add);
    return made;
  }

  /** A manifest keeps the bounds of a file that it marks as deleted, until it is written anew. */
  static void dropDeletedEntries(IcebergContents iceberg) {
    iceberg
        .catalog()
        .change(
            iceberg.name(),
            found -> {
              LoadedTable current = found.orElseThrow();
              Snapshot snapshot = current.metadata().currentSnapshot();
              if (snapshot != null
                  && snapshot.dataManifests(current.io()).stream()
                      .anyMatch(ManifestFile::hasDeletedFiles))
                LoadedTable.commit(
                    current
                        .api(Map.of())
                        .rewriteManifests()
                        .clusterBy(file -> "")
                        .rewriteIf(ManifestFile::hasDeletedFiles));
              return current;
            });
  }
}
