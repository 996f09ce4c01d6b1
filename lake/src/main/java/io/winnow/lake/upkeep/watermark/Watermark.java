package io.winnow.lake.upkeep.watermark;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import io.winnow.lake.commit.CommitLog;
import io.winnow.lake.commit.CommittedFile;
import io.winnow.lake.commit.PartitionLog;
import io.winnow.lake.origin.Partition;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.commons.lang3.ObjectUtils;
import org.jspecify.annotations.Nullable;

/**
 * The event time up to which some topics are complete, and the time folders that are waiting for
 * it.
 *
 * @param time in epoch milliseconds; null until there is a watermark
 * @param readThrough for each topic/partition, the last log entry whose folders have been added
 * @param folders the folders that have yet to be closed, by their keys relative to the topics
 *     folder
 */
public record Watermark(
    @JsonProperty("time") @JsonSetter(nulls = Nulls.SET) @Nullable Long time,
    @JsonProperty("readThrough") @JsonSetter(contentNulls = Nulls.FAIL)
        Map<String, Long> readThrough,
    @JsonProperty("folders") @JsonSetter(contentNulls = Nulls.FAIL)
        Map<String, Watermark.Folder> folders) {
  public static final Watermark NONE = new Watermark(null, Map.of(), Map.of());

  /**
   * A time folder that has new files.
   *
   * @param late whether the folder had already been closed when they arrived
   */
  public record Folder(@JsonProperty("end") long end, @JsonProperty("late") boolean late) {}

  private static String nameOf(Partition partition) {
    return partition.topic() + "/" + partition.number();
  }

  public long readThrough(Partition partition) {
    return readThrough.getOrDefault(nameOf(partition), 0L);
  }

  public boolean hasPassed(long end) {
    return time != null && time >= end;
  }

  /** Returns the folders that the watermark has passed and that have yet to be closed. */
  public List<String> due() {
    return folders.entrySet().stream()
        .filter(folder -> hasPassed(folder.getValue().end))
        .map(Map.Entry::getKey)
        .toList();
  }

  Watermark at(@Nullable Long later) {
    return new Watermark(ObjectUtils.max(time, later), readThrough, folders);
  }

  Watermark without(Collection<String> closed) {
    Map<String, Folder> left = new TreeMap<>(folders);
    closed.forEach(left::remove);
    return new Watermark(time, readThrough, left);
  }

  /**
   * Adds the folders of the commits in some logs, which must have been read. A log's newest entry
   * is left for later, because its files may not be visible yet.
   */
  Watermark withFoldersOf(Map<Partition, PartitionLog> logs) {
    Map<String, Long> through = new TreeMap<>(readThrough);
    Map<String, Folder> open = new TreeMap<>(folders);
    logs.forEach(
        (partition, log) -> {
          // A log that was rebuilt starts its numbers again.
          long after = log.number() > readThrough(partition) ? readThrough(partition) : 0;
          log.walkBack(after, entry -> entry.files().forEach(file -> addFolderOf(file, open)));
          through.put(nameOf(partition), log.number() - 1);
        });
    return new Watermark(time, through, open);
  }

  /**
   * Like {@link #withFoldersOf}, but includes the newest entries. The result is only for display.
   */
  public Watermark withAllFoldersOf(Map<Partition, CommitLog> given) {
    Map<Partition, PartitionLog> logs = new TreeMap<>();
    given.forEach(
        (partition, log) -> {
          if (log instanceof PartitionLog own) logs.put(partition, own);
        });
    Map<String, Folder> open = new TreeMap<>(withFoldersOf(logs).folders);
    logs.values()
        .forEach(
            log ->
                log.read()
                    .ifPresent(entry -> entry.files().forEach(file -> addFolderOf(file, open))));
    return new Watermark(time, readThrough, open);
  }

  private void addFolderOf(CommittedFile file, Map<String, Folder> open) {
    Long end = file.content() == null ? null : file.content().folderEnd();
    if (end != null)
      open.merge(
          file.table() + "/" + file.folder() + "/",
          new Folder(end, hasPassed(end)),
          (known, fresh) -> new Folder(end, known.late && fresh.late));
  }
}
