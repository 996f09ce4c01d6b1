package io.winnow.lake.upkeep.remove;

import io.winnow.format.stitch.MergeInputs;
import io.winnow.format.stitch.Stitcher;
import io.winnow.lake.commit.CommitLog;
import io.winnow.lake.commit.FileName;
import io.winnow.lake.commit.Origin;
import io.winnow.lake.folders.FolderChanges;
import io.winnow.lake.merge.CompactionReport;
import io.winnow.lake.merge.CompactionSettings;
import io.winnow.lake.metadata.SchemaLog;
import io.winnow.lake.metadata.TablePath;
import io.winnow.lake.store.ObjectStore;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** Edits a table of folders by plans, which compaction and Winnow's reader both follow. */
final class FolderEdits implements Edits {
  private static final int FILES_PER_PLAN = 500;

  private final TablePath table;
  private final FolderChanges merger;
  private final List<String> removed = new ArrayList<>();
  private final List<Runnable> whenRemoved = new ArrayList<>();
  private Map<String, List<ObjectStore.Item>> siblings = Map.of();
  private boolean allHappened;

  FolderEdits(TablePath table, CompactionSettings settings) {
    this.table = table;
    merger = new FolderChanges(table, settings, new CompactionReport(merged -> {}), bytes -> {});
  }

  @Override
  public List<ObjectStore.Item> files() {
    allHappened = true;
    merger.finishPlans();
    List<ObjectStore.Item> files = table.files();
    if (new SchemaLog(table).load().schema().siblings())
      siblings =
          table.store().list(table.folder()).stream()
              .filter(
                  item ->
                      !item.key().contains("/_winnow/")
                          && FileName.of(item.key()).filter(FileName::sibling).isPresent())
              .collect(Collectors.groupingBy(item -> FileName.stemOf(item.key())));
    return files;
  }

  @Override
  public List<ObjectStore.Item> siblingsOf(ObjectStore.Item file) {
    return siblings.getOrDefault(FileName.stemOf(file.key()), List.of());
  }

  /** Recovery looks for the files of a log's newest entry, so another entry must follow that. */
  private void supersede(ObjectStore.Item file) {
    FileName.of(file.key())
        .filter(name -> !name.compacted())
        .map(name -> new CommitLog(table.store(), table.topicsDir(), name.partition()))
        .filter(log -> log.newestKeys().contains(file.key()))
        .ifPresent(CommitLog::interrupt);
  }

  @Override
  public void rewrite(ObjectStore.Item file, BitSet dropped, List<Origin> origins, Runnable done) {
    supersede(file);
    MergeInputs merge = new MergeInputs();
    merge.add(table.read(file));
    merge.drop(dropped);
    if (merger.replace(merge, origins, Stitcher.Mode.COPY)) done.run();
    else allHappened = false;
  }

  @Override
  public void remove(ObjectStore.Item file, Runnable done) {
    supersede(file);
    removed.add(file.key());
    siblingsOf(file).forEach(sibling -> removed.add(sibling.key()));
    whenRemoved.add(done);
    if (removed.size() >= FILES_PER_PLAN) removeNow();
  }

  private void removeNow() {
    if (removed.isEmpty() || merger.remove(List.copyOf(removed)))
      whenRemoved.forEach(Runnable::run);
    else allHappened = false;
    removed.clear();
    whenRemoved.clear();
  }

  @Override
  public boolean finish() {
    removeNow();
    // The inputs of another program's plan may hold rows that its output, which was listed, lacks.
    merger.finishPlans();
    return allHappened;
  }
}
