package io.winnow.lake.upkeep.watermark;

import static java.util.Objects.requireNonNull;

import io.winnow.lake.commit.LogFollower;
import io.winnow.lake.commit.PartitionLog;
import io.winnow.lake.commit.PartitionProgress;
import io.winnow.lake.origin.Partition;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the stored watermark of tables of folders, and closes the folders that it passes. Any
 * number of keepers may run at once. Not thread-safe.
 */
public final class FolderWatermarkKeeper implements WatermarkKeeper {

  private static final int FOLDERS_BETWEEN_SAVES = 50;

  private final String topic;
  private final String connector;
  private final WatermarkLog stored;
  private final TopicEnds ends;
  private final FolderCloser closer;
  private final LogFollower<PartitionLog> logs;
  private final Map<Partition, PartitionProgress> visible = new HashMap<>();
  private Watermark before = Watermark.NONE;
  private Watermark withNewFolders = Watermark.NONE;
  private boolean logsChanged;

  /**
   * A watermark that has moved only with the clock. It is not stored, so that an idle table writes
   * nothing.
   */
  private @Nullable Long unsaved;

  /** An empty topic means all of the connector's topics. */
  public FolderWatermarkKeeper(
      String topic, String connector, WatermarkLog stored, TopicEnds ends, FolderCloser closer) {
    this.topic = topic;
    this.connector = connector;
    this.stored = stored;
    this.ends = ends;
    this.closer = closer;
    logs =
        new LogFollower<>(
            closer.store(),
            closer.topicsDir(),
            log -> {
              logsChanged = true;
              return log;
            });
  }

  @Override
  public void follow() {
    unsaved = null;
    stored.load();
  }

  @Override
  public Watermark known() {
    return stored.known().at(unsaved);
  }

  @Override
  public void readLogs() {
    // We load the watermark before the logs. A rewind changes the logs and then the watermark, so
    // our save fails if we saw the logs from before it.
    before = stored.load();
    Map<Partition, PartitionLog> own = logs.read(topic);
    own.values().removeIf(log -> !log.entry().confirmedProgress().connector().equals(connector));
    visible.clear();
    own.forEach((partition, log) -> visible.put(partition, log.entry().confirmedProgress()));
    withNewFolders =
        closer.hasWork()
            ? before.withFoldersOf(own)
            : new Watermark(before.time(), Map.of(), Map.of());
  }

  @Override
  public void advance(Map<Partition, TopicEnds.Offsets> offsets, long now) {
    Watermark next =
        withNewFolders.at(offsets.isEmpty() ? null : ends.watermark(visible, offsets, now));
    List<String> due = next.due();
    boolean isWorthSaving =
        logsChanged || !due.isEmpty() || !withNewFolders.equals(before) || before.time() == null;
    unsaved = isWorthSaving ? null : next.time();
    if (!isWorthSaving || (!next.equals(before) && !stored.save(next))) return;
    logsChanged = false;
    List<String> closed = new ArrayList<>();
    for (String name : due) {
      if (!closer.close(name, requireNonNull(next.folders().get(name)).late())) continue;
      closed.add(name);
      if (closed.size() % FOLDERS_BETWEEN_SAVES == 0 && !stored.save(next.without(closed))) return;
    }
    if (closed.size() % FOLDERS_BETWEEN_SAVES != 0) stored.save(next.without(closed));
  }
}
