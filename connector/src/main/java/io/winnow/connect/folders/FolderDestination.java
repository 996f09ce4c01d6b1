package io.winnow.connect.folders;

import io.winnow.connect.config.SinkSettings;
import io.winnow.connect.input.LruCache;
import io.winnow.connect.input.Rows;
import io.winnow.connect.jobs.TaskContext;
import io.winnow.connect.jobs.WatermarkJob;
import io.winnow.connect.metrics.ActivityLog;
import io.winnow.connect.partition.Folders;
import io.winnow.connect.table.Destination;
import io.winnow.connect.table.LiveTable;
import io.winnow.connect.table.OwnedLog;
import io.winnow.connect.table.PlacedRow;
import io.winnow.format.Documents;
import io.winnow.format.input.Row;
import io.winnow.format.schema.Struct;
import io.winnow.lake.change.RowPartition;
import io.winnow.lake.commit.PartitionLog;
import io.winnow.lake.metadata.SchemaLog;
import io.winnow.lake.metadata.TablePath;
import io.winnow.lake.origin.Partition;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.table.Table;
import io.winnow.lake.table.TableOpener;
import io.winnow.lake.upkeep.watermark.FolderCloser;
import io.winnow.lake.upkeep.watermark.FolderWatermarkKeeper;
import io.winnow.lake.upkeep.watermark.WatermarkLog;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Sends each topic to the table of folders with its name, and each row to the folder that the
 * partitioner chooses.
 */
public final class FolderDestination implements Destination {
  private static final int MAX_UNREAD_ENTRIES = 1000;

  private final TaskContext task;
  private final CompactionJob compaction;
  private final FolderCloser closer;
  private final WatermarkJob watermarks;
  private final AtomicLong recoveries = new AtomicLong();

  /** Guarded by this. */
  private final Map<String, LiveFolderTable> tables = new LruCache<>(1000);

  /** The topic and table of the last row. Used on the task's thread only. */
  private Map.@Nullable Entry<String, LiveTable> last;

  /** Also starts the background jobs. */
  public FolderDestination(TaskContext task) {
    this.task = task;
    compaction = new CompactionJob(task);
    compaction.start();
    boolean hasTimeFolders = task.folders().hasTimeFolders();
    SinkSettings settings = task.settings();
    closer =
        new FolderCloser(
            task.store(),
            settings.topicsDir,
            settings.writesMarkers,
            settings.compactionEnabled && hasTimeFolders ? compaction::mergeFolder : null,
            folder ->
                task.metrics()
                    .activity
                    .log(
                        ActivityLog.Kind.CLOSED_FOLDERS,
                        () -> "Closed " + Documents.quote(folder)));
    watermarks =
        new WatermarkJob(
            task,
            (topic, ends) ->
                new FolderWatermarkKeeper(
                    topic,
                    settings.name,
                    new WatermarkLog(
                        task.store(),
                        settings.topicsDir,
                        topic.isEmpty() ? WatermarkLog.scopeOfAll(settings.name) : topic),
                    ends,
                    closer));
    if (hasTimeFolders) watermarks.start();
  }

  /** Returns the table for a topic's name after transforms. */
  private synchronized LiveFolderTable table(String topic) {
    return tables.computeIfAbsent(
        topic,
        name ->
            new LiveFolderTable(
                task,
                new TablePath(task.store(), task.settings().topicsDir + Folders.table(name) + "/"),
                recoveries::get));
  }

  @Override
  public void place(
      Rows.Decoded decoded, Row row, Folders.Placement place, List<PlacedRow> placed) {
    String topic = decoded.record().topic();
    if (last == null || !last.getKey().equals(topic)) last = Map.entry(topic, table(topic));
    placed.add(
        new PlacedRow(
            decoded.record(),
            last.getValue().fitter().prepare(row, false),
            place,
            decoded.siblings(),
            last.getValue(),
            place.folder(),
            RowPartition.NONE,
            null));
  }

  @Override
  public void tick() {
    List<LiveFolderTable> known;
    synchronized (this) {
      known = List.copyOf(tables.values());
    }
    known.forEach(table -> table.fitter().tick());
  }

  @Override
  public void preload(String topic) {
    if (!task.settings().transforms) table(topic).loadIfUnknown();
  }

  @Override
  public void assign(Partition partition) {
    compaction.assign(partition);
  }

  @Override
  public void revoke(Partition partition) {
    compaction.revoke(partition);
  }

  @Override
  public boolean commitsPartitionsTogether() {
    return false;
  }

  @Override
  public OwnedLog logFor(List<Partition> partitions) {
    return new OwnedPartitionLog(
        task.settings(),
        new PartitionLog(task.store(), task.settings().topicsDir, partitions.get(0)),
        this::firstEntryNeeded,
        recoveries::incrementAndGet);
  }

  @Override
  public WatermarkJob watermarks() {
    return watermarks;
  }

  private long firstEntryNeeded(PartitionLog log) {
    // If compaction falls further behind than this, it finds its files by listing the table.
    return Math.min(
        Math.max(compaction.firstEntryNeeded(log.partition()), log.number() - MAX_UNREAD_ENTRIES),
        closer.hasWork()
            ? watermarks.of(log.partition()).readThrough(log.partition()) + 1
            : Long.MAX_VALUE);
  }

  @Override
  public Struct typeOf(String topic) {
    return table(topic).update(known -> known).type();
  }

  @Override
  public void foundEmpty(String topic) {
    table(topic).assumeNew();
  }

  @Override
  public Optional<LiveTable> tableContaining(String folderName, ObjectStore.Item file) {
    return Optional.of(table(folderName));
  }

  @Override
  public Optional<Table> open(TablePath place) {
    return new SchemaLog(place).load().schema().iceberg() == null
        ? Optional.of(TableOpener.folders(place))
        : Optional.empty();
  }

  @Override
  public void close() {
    /* It holds only the task's store. */
  }
}
