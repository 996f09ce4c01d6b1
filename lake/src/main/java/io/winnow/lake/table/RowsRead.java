package io.winnow.lake.table;

import io.winnow.format.FormatException;
import io.winnow.lake.origin.Origin;
import io.winnow.lake.origin.OriginChecksum;
import io.winnow.lake.origin.OriginJoining;
import io.winnow.lake.origin.RowOrigins;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Remembers which rows of one folder a scan has read, by their origins, so that it can continue in
 * a file that compaction has made from them.
 */
final class RowsRead {
  private record Read(Origin origin, long rows) {}

  private final Map<String, Read> byName = new HashMap<>();

  /** Records that a file has been read up to a row. */
  void add(RowOrigins file, long[] readBefore, long row) {
    long[] counts = file.countsBefore(row);
    for (int i = 0; i < counts.length; i++) {
      Origin origin = file.origins().get(i);
      byName.put(origin.name(), new Read(origin, Math.max(readBefore[i], counts[i])));
    }
  }

  /**
   * Returns how many rows of each of a file's origins have been read. Throws if that cannot be
   * known.
   *
   * @param isNew whether the file has appeared since the scan began
   */
  long[] countsIn(RowOrigins file, boolean isNew, String url) {
    return file.origins().stream().mapToLong(origin -> countOf(origin, isNew, url)).toArray();
  }

  private long countOf(Origin origin, boolean isNew, String url) {
    Read known = byName.get(origin.name());
    if (known == null)
      return isNew && OriginJoining.isJoined(origin) ? countOfJoined(origin, url) : 0;
    if (known.rows == 0) return 0;
    if (known.rows == known.origin.rows()) return origin.rows();
    if (known.origin.rows() == origin.rows()) return known.rows;
    throw new FormatException(
        "rows of " + url + " were deleted while it was being read. Read the table again");
  }

  private long countOfJoined(Origin joined, String url) {
    Origin.Commit span = joined.commit();
    List<Read> within =
        byName.values().stream()
            .filter(read -> read.rows == read.origin.rows() || read.rows > 0)
            .filter(
                read -> {
                  Origin.Commit commit = read.origin.commit();
                  return commit == null ? span == null : span != null && span.includes(commit);
                })
            .toList();
    if (within.stream().allMatch(read -> read.rows == 0)) return 0;
    if (span != null
        && within.stream().allMatch(read -> read.rows == read.origin.rows())
        && within.stream().mapToLong(read -> OriginChecksum.of(read.origin)).sum()
            == OriginChecksum.of(joined)) return joined.rows();
    throw new FormatException(
        "files were merged into " + url + " while they were being read. Read the table again");
  }
}
