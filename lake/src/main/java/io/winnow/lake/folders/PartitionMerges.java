package io.winnow.lake.folders;

import io.winnow.format.schema.Types;
import io.winnow.lake.commit.CommittedFile;
import io.winnow.lake.commit.LogEntry;
import io.winnow.lake.commit.PartitionLog;
import io.winnow.lake.compat.OldPlans;
import io.winnow.lake.merge.CompactionReport;
import io.winnow.lake.merge.CompactionSettings;
import io.winnow.lake.merge.FileEdits;
import io.winnow.lake.merge.MergePlanner;
import io.winnow.lake.merge.SizeTiers;
import io.winnow.lake.metadata.TablePath;
import io.winnow.lake.origin.FileName;
import io.winnow.lake.origin.Partition;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.store.PendingFile;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.LongConsumer;
import java.util.stream.Collectors;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/**
 * Merges the small files of one Kafka partition in rounds, and finds them through its commit log.
 * Files that the log no longer names are found by a one-time sweep, which lists one page of the
 * table in each round. So the cost of a round does not grow with the table's age.
 *
 * <p>Files in time folders are left until their folder closes.
 *
 * <p>One thread runs the rounds. Any thread may call {@link #firstEntryNeeded}.
 */
public final class PartitionMerges {
  /** Beyond this many files that found no partner, the oldest are forgotten. */
  private static final int MAX_WAITING_FILES = 1000;

  /** Lists one page. Partitions whose sweeps have reached the same key can share the answer. */
  public interface Pages {
    ObjectStore.Page after(String folder, String key);
  }

  private final ObjectStore store;
  private final String topicsDir;
  private final Partition partition;
  private final CompactionSettings settings;
  private final LongConsumer throttle;
  private volatile @Nullable Backlog saved;

  // The backlog that the current round will save. Keys are relative to the topics folder.
  private final Map<String, Long> files = new LinkedHashMap<>();
  private final Map<String, PlanWriter.Checkpoint> plans = new TreeMap<>();
  private final Set<String> foldersWithNewFiles = new HashSet<>();
  private long readThrough;
  private @Nullable String sweepAfter;

  /** The throttle is called with the number of bytes written, and may sleep. */
  public PartitionMerges(
      ObjectStore store,
      String topicsDir,
      Partition partition,
      CompactionSettings settings,
      LongConsumer throttle) {
    this.store = store;
    this.topicsDir = topicsDir;
    this.partition = partition;
    this.settings = settings;
    this.throttle = throttle;
  }

  /**
   * Returns the oldest log entry that compaction still has to read. Earlier entries may be pruned.
   */
  public long firstEntryNeeded() {
    Backlog backlog = saved;
    return backlog == null ? 0 : backlog.readThrough() + 1;
  }

  public void round(Pages pages, CompactionReport report) {
    Backlog before = saved == null ? Backlog.load(store, topicsDir, partition) : saved;
    files.clear();
    files.putAll(before.files());
    plans.clear();
    plans.putAll(before.plans());
    foldersWithNewFiles.clear();
    readThrough = before.readThrough();
    sweepAfter = before.sweepAfter();

    PartitionLog log = new PartitionLog(store, topicsDir, partition);
    if (log.readAfter(readThrough).isEmpty() && log.read().isEmpty()) return;
    // A log that was rebuilt starts its numbers again, so we fall back to a sweep.
    if (log.number() <= readThrough || !log.walkBack(readThrough, this::addFilesOf))
      sweepAfter = sweepAfter == null ? "" : sweepAfter;
    // The newest entry is left for a later round, because recovery still looks for its files.
    readThrough = log.number() - 1;
    if (sweepAfter != null) sweep(pages, log);

    Set<String> tables = new TreeSet<>(plans.keySet());
    files.keySet().forEach(key -> tables.add(StringUtils.substringBefore(key, "/")));
    boolean done = true;
    for (String table : tables)
      done &= MergePlanner.runIsolated(partition.toString(), report, () -> compact(table, report));
    // After an incomplete round, the next round starts again from the same backlog.
    if (!done) return;

    files
        .keySet()
        .retainAll(
            files.keySet().stream()
                .skip(Math.max(0, files.size() - MAX_WAITING_FILES))
                .collect(Collectors.toSet()));
    Backlog after =
        new Backlog(readThrough, sweepAfter, new LinkedHashMap<>(files), new TreeMap<>(plans));
    if (!after.equals(before)) after.save(store, topicsDir, partition);
    saved = after;
  }

  private void addFilesOf(LogEntry entry) {
    for (CommittedFile file : entry.files())
      if (file.siblings().isEmpty()
          && (file.content() == null || file.content().folderEnd() == null))
        add(file.data().key(), file.data().size(), true);
  }

  private void add(String key, long size, boolean isNew) {
    if (!settings.isSmall(size)) return;
    files.put(key.substring(topicsDir.length()), size);
    if (isNew) foldersWithNewFiles.add(TablePath.folderOf(key));
  }

  private void sweep(Pages pages, PartitionLog log) {
    String root = topicsDir + (log.progress().routed() ? "" : partition.topic() + "/");
    ObjectStore.Page page = pages.after(root, topicsDir + sweepAfter);
    List<ObjectStore.Item> items = page.items();
    if (page.next() != null && !items.isEmpty()) {
      // The page may end between a data file and its siblings, so the last file is left for the
      // next page.
      String lastStem = FileName.stemOf(Types.last(items).key());
      List<ObjectStore.Item> whole =
          items.stream().takeWhile(item -> !FileName.stemOf(item.key()).equals(lastStem)).toList();
      if (!whole.isEmpty()) items = whole;
    }
    sweepAfter =
        page.next() == null || items.isEmpty()
            ? null
            : Types.last(items).key().substring(topicsDir.length());
    Set<String> withSiblings =
        items.stream()
            .map(ObjectStore.Item::key)
            .filter(key -> FileName.of(key).filter(FileName::isSibling).isPresent())
            .map(FileName::stemOf)
            .collect(Collectors.toSet());
    // We read the log after the listing. So a listed file that the newest entry does not name is
    // safe to merge.
    Set<String> newest =
        log.readAfter(readThrough).stream()
            .flatMap(entry -> entry.uploads().stream())
            .map(PendingFile::key)
            .collect(Collectors.toSet());
    for (ObjectStore.Item item : items) {
      String key = item.key();
      if (isOwn(key)
          && key.indexOf('/', topicsDir.length()) > 0
          && table(StringUtils.substringBefore(key.substring(topicsDir.length()), "/")).isData(key)
          && !newest.contains(key)
          && !withSiblings.contains(FileName.stemOf(key))) add(key, item.size(), true);
    }
  }

  private boolean isOwn(String key) {
    return FileName.of(key).filter(name -> name.partition().equals(partition)).isPresent();
  }

  private TablePath table(String name) {
    return new TablePath(store, topicsDir + name + "/");
  }

  private boolean compact(String name, CompactionReport report) {
    FolderChanges changes =
        new FolderChanges(table(name), plans.getOrDefault(name, PlanWriter.Checkpoint.NONE));
    if (!plans.containsKey(name))
      changes.finishPlanLog(OldPlans.logNameOf(partition.topic(), partition.number()));
    changes
        .catchUp()
        .filter(output -> isOwn(output.key()))
        .ifPresent(output -> add(output.key(), output.size(), true));
    int earlierMerges = report.merges().size();
    FolderSnapshot snapshot = new FolderSnapshot(table(name), changes);
    FileEdits edits = new FileEdits(snapshot, settings, throttle);
    MergePlanner planner =
        new MergePlanner(snapshot, settings, report, merge -> edits.merge(merge, report));
    boolean done =
        planner.mergeSmall(
            files.entrySet().stream()
                .map(file -> new ObjectStore.Item(topicsDir + file.getKey(), file.getValue(), 0))
                .filter(
                    item ->
                        item.key().startsWith(table(name).folder())
                            && foldersWithNewFiles.contains(TablePath.folderOf(item.key())))
                .collect(Collectors.groupingBy(item -> TablePath.folderOf(item.key())))
                .values()
                .stream()
                .flatMap(folder -> SizeTiers.worthMerging(folder).stream())
                .toList());
    planner.finishedKeys().forEach(key -> files.remove(key.substring(topicsDir.length())));
    for (CompactionReport.Merged merged :
        report.merges().subList(earlierMerges, report.merges().size()))
      add(merged.outputs().get(0), merged.result().bytes(), false);
    // A transform can create a table for each day, so we forget the tables that have no files
    // waiting.
    if (name.equals(partition.topic())
        || files.keySet().stream().anyMatch(key -> key.startsWith(name + "/")))
      plans.put(name, changes.checkpoint());
    else plans.remove(name);
    return done;
  }
}
