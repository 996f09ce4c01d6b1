package io.winnow.lake.commit;

import io.winnow.format.Documents;
import io.winnow.format.file.ParquetFile;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Where a run of a file's rows was first committed. A compacted file has one for each file that
 * went into it, in row order, so the footers alone show whether a table is whole.
 *
 * @param name the first file's name, which is unique in its folder
 * @param commit null for a file that no connector wrote
 */
public record Origin(String name, long rows, Origin.@Nullable Commit commit) {
  public static final String OFFSETS = "winnow.offsets";
  static final String ENTRY = "winnow.origins";

  /**
   * File {@code index} of a commit's {@code files}, which holds offsets {@code first} to {@code
   * last}.
   *
   * @param previous the {@code next} of the commit with files before this one, or -1
   * @param start the least offset in any of the commit's files
   */
  public record Commit(
      String topic,
      int partition,
      String generation,
      long previous,
      long previousTime,
      long start,
      long next,
      long time,
      int index,
      int files,
      long first,
      long last) {
    public Partition source() {
      return new Partition(topic, partition);
    }
  }

  private record Stored(List<Origin> origins) {}

  public static List<Origin> of(ParquetFile file) {
    String stored = file.entries().get(ENTRY);
    String name = file.source().name();
    return stored == null
        ? List.of(
            new Origin(name.substring(name.lastIndexOf('/') + 1), file.footer().num_rows, null))
        : Documents.read(name + ": " + ENTRY, Documents.decompress(stored), Stored.class).origins;
  }

  /** The footer entries of a file with these origins. */
  public static Map<String, String> entries(List<Origin> origins) {
    Map<String, String> entries =
        new HashMap<>(Map.of(ENTRY, Documents.compress(Documents.write(new Stored(origins)))));
    List<Commit> commits = origins.stream().map(Origin::commit).filter(Objects::nonNull).toList();
    if (!commits.isEmpty()) {
      entries.put(
          OFFSETS,
          Documents.create()
              .put("topic", commits.get(0).topic)
              .put("partition", commits.get(0).partition)
              .put("first", commits.stream().mapToLong(Commit::first).min().orElseThrow())
              .put("last", commits.stream().mapToLong(Commit::last).max().orElseThrow())
              .toString());
    }
    return entries;
  }
}
