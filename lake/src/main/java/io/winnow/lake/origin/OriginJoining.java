package io.winnow.lake.origin;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.Objects;
import java.util.function.ToLongFunction;
import java.util.stream.LongStream;
import org.apache.commons.codec.digest.DigestUtils;

/**
 * Joins a file's neighbouring origins, so that its footer does not grow with its age.
 *
 * <p>A rewind cannot stop inside a joined origin, and is usually to a recent time. So each
 * partition's offsets are cut into ranges that double in size with their distance from its newest
 * commit. The ranges start at multiples of their size. Different files then cut at the same
 * offsets, and their joined origins do not overlap in an endless chain.
 */
public final class OriginJoining {
  /**
   * A file with very many partitions may keep this many origins of each, although that is over its
   * limit.
   */
  private static final int MIN_OF_A_PARTITION = 12;

  /** At the finest, the distance at which the ranges double is 2 to this power times their size. */
  private static final int MAX_PRECISION = 16;

  /** No file's name has a slash. */
  private static final String JOINED = "joined/";

  private OriginJoining() {}

  /** Returns the indexes of the origins that become one, for each new origin. */
  static List<List<Integer>> plan(List<Origin> origins, int limit) {
    Map<Object, List<Integer>> series = new LinkedHashMap<>();
    for (int i = 0; i < origins.size(); i++)
      series.computeIfAbsent(seriesOf(origins.get(i)), first -> new ArrayList<>()).add(i);
    int most = Math.max(Math.min(limit, MIN_OF_A_PARTITION), limit / series.size());
    List<List<Integer>> joined = new ArrayList<>();
    for (List<Integer> indexes : series.values()) {
      if (indexes.size() <= most) indexes.forEach(index -> joined.add(List.of(index)));
      else if (origins.get(indexes.get(0)).commit() == null) joined.add(indexes);
      else
        joined.addAll(
            cut(indexes, index -> requireNonNull(origins.get(index).commit()).next(), most));
    }
    joined.sort(Comparator.comparing(indexes -> indexes.get(0)));
    return joined;
  }

  private static Object seriesOf(Origin origin) {
    Origin.Commit commit = origin.commit();
    return commit == null
        ? ""
        : List.of(
            commit.source(), commit.generation(), origin.timesOfField(), origin.times() == null);
  }

  /**
   * Finds the finest ranges of which there are few enough. Once the precision is used up, the
   * smallest ranges grow.
   */
  private static Collection<List<Integer>> cut(
      List<Integer> indexes, ToLongFunction<Integer> ends, int most) {
    long newest = indexes.stream().mapToLong(ends).max().orElseThrow();
    for (int precision = MAX_PRECISION; ; precision--) {
      Map<List<Long>, List<Integer>> ranges = new LinkedHashMap<>();
      for (int index : indexes) {
        long end = ends.applyAsLong(index);
        int distanceBits = Long.SIZE - 1 - Long.numberOfLeadingZeros(newest - end + 1);
        int sizeBits = Math.max(Math.max(0, -precision), distanceBits - Math.max(0, precision));
        ranges
            .computeIfAbsent(List.of((long) sizeBits, end >> sizeBits), first -> new ArrayList<>())
            .add(index);
      }
      if (ranges.size() <= most) return ranges.values();
    }
  }

  /** Joins origins that have the same partition and generation, or that all lack a commit. */
  static Origin join(List<Origin> origins) {
    Origin first = origins.get(0);
    if (origins.size() == 1) return first;
    long rows = origins.stream().mapToLong(Origin::rows).sum();
    long deleted = origins.stream().mapToLong(Origin::deleted).sum();
    if (first.commit() == null)
      return new Origin(
          JOINED
              + DigestUtils.sha256Hex(origins.stream().map(Origin::name).toList().toString())
                  .substring(0, 16),
          rows,
          null,
          null,
          false,
          deleted,
          null,
          null);
    long checksum = origins.stream().mapToLong(OriginChecksum::of).sum();
    LongSummaryStatistics times =
        origins.stream()
            .map(Origin::times)
            .filter(Objects::nonNull)
            .flatMapToLong(range -> LongStream.of(range.min(), range.max()))
            .summaryStatistics();
    return new Origin(
        JOINED + Long.toHexString(checksum) + "-" + Integer.toHexString(seriesOf(first).hashCode()),
        rows,
        span(origins),
        times.getCount() == 0 ? null : new Range(times.getMin(), times.getMax()),
        first.timesOfField(),
        deleted,
        null,
        new Origin.Joined(
            origins.stream().mapToLong(Origin::committedSince).min().orElseThrow(), checksum));
  }

  /** Whether an origin stands for several files. */
  public static boolean isJoined(Origin origin) {
    return origin.name().startsWith(JOINED);
  }

  /** Returns a commit of one file that spans those of the origins. */
  public static Origin.Commit span(List<Origin> origins) {
    List<Origin.Commit> commits =
        origins.stream().map(origin -> requireNonNull(origin.commit())).toList();
    Origin.Commit first =
        Collections.min(commits, Comparator.comparingLong(Origin.Commit::previous));
    return new Origin.Commit(
        first.topic(),
        first.partition(),
        first.generation(),
        first.previous(),
        first.previousTime(),
        commits.stream().mapToLong(Origin.Commit::start).min().orElseThrow(),
        commits.stream().mapToLong(Origin.Commit::next).max().orElseThrow(),
        commits.stream().mapToLong(Origin.Commit::time).max().orElseThrow(),
        0,
        1,
        commits.stream().mapToLong(Origin.Commit::first).min().orElseThrow(),
        commits.stream().mapToLong(Origin.Commit::last).max().orElseThrow());
  }
}
