package io.winnow.connect.batch;

import io.winnow.lake.commit.Progress;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Tells which records another sink's files hold already. Such a file has the record at its start
 * offset, and the next records for the same folder, up to its row count.
 */
final class TakenRecords {
  private static final long CLOCK_SLACK_MILLIS = 600_000;
  private final TreeMap<Long, Progress.Taken> ahead = new TreeMap<>();
  private final Map<String, Progress.Taken> begun = new HashMap<>();

  TakenRecords(List<Progress.Taken> files) {
    for (Progress.Taken file : files) {
      if (file.folder() == null) ahead.put(file.start(), file);
      else begun.put(file.folder(), file);
    }
  }

  boolean isEmpty() {
    return ahead.isEmpty() && begun.isEmpty();
  }

  List<Progress.Taken> left() {
    return Stream.concat(begun.values().stream(), ahead.values().stream()).toList();
  }

  /** Whether a file starts at this offset that is older than the record, and so cannot hold it. */
  boolean contradicts(long offset, @Nullable Long timestamp) {
    Progress.Taken file = ahead.get(offset);
    return file != null
        && timestamp != null
        && timestamp > file.writtenAt() + CLOCK_SLACK_MILLIS
        && timestamp < System.currentTimeMillis() + CLOCK_SLACK_MILLIS;
  }

  boolean skips(long offset, String folder) {
    Progress.Taken starting = ahead.remove(offset);
    // Where the first record is no longer in the topic, the count says nothing about the rest.
    ahead.headMap(offset).clear();
    Progress.Taken file = starting != null ? starting : begun.get(folder);
    if (file == null) return false;
    if (file.rows() > 1)
      begun.put(
          folder, new Progress.Taken(file.start(), file.rows() - 1, file.writtenAt(), folder));
    else begun.remove(folder);
    return true;
  }
}
