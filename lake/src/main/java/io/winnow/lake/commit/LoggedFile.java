package io.winnow.lake.commit;

import static java.util.Objects.requireNonNull;

import io.winnow.lake.origin.Origin;
import io.winnow.lake.origin.Partition;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A committed file, with one origin for each partition that has rows or changes in it. */
public record LoggedFile(CommittedFile file, List<Origin> origins) {
  public String key() {
    return file.data().key();
  }

  public List<Origin.Commit> commits() {
    return origins.stream().map(origin -> requireNonNull(origin.commit())).toList();
  }

  /** Returns the lowest offset of each partition in a commit's files. */
  public static Map<Partition, Long> firstOffsets(List<LoggedFile> files) {
    Map<Partition, Long> offsets = new HashMap<>();
    files.forEach(
        file -> file.commits().forEach(commit -> offsets.put(commit.source(), commit.start())));
    return offsets;
  }

  public LoggedFile withoutStatistics() {
    return new LoggedFile(file.withoutStatistics(), origins);
  }
}
