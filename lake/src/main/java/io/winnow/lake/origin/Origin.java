package io.winnow.lake.origin;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.winnow.format.Documents;
import io.winnow.format.FormatException;
import io.winnow.format.file.ParquetFile;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Records which commit some of a file's rows came from. A merged file keeps the origins of the
 * files that went into it, so the footers alone show whether a table is complete.
 *
 * @param name the name of the original file, which is unique in its folder
 * @param rows how many of its rows are in this file
 * @param commit null if no connector wrote the original file
 * @param times the range of the records' times in epoch milliseconds, or null if it was not stored
 * @param timesOfField whether those times came from a field of the records, rather than from Kafka
 * @param deleted how many further rows were committed and later deleted on purpose
 * @param share null unless sorting has spread the original file's rows over several files
 * @param joined null unless {@link OriginJoining} has made this origin from several
 */
public record Origin(
    @JsonProperty("name") String name,
    @JsonProperty("rows") long rows,
    @JsonProperty("commit") @JsonSetter(nulls = Nulls.SET) Origin.@Nullable Commit commit,
    @JsonProperty("times") @JsonSetter(nulls = Nulls.SET) @Nullable Range times,
    @JsonProperty("timesOfField")
        @JsonSetter(nulls = Nulls.AS_EMPTY)
        @JsonInclude(JsonInclude.Include.NON_DEFAULT)
        boolean timesOfField,
    @JsonProperty("deleted")
        @JsonSetter(nulls = Nulls.AS_EMPTY)
        @JsonInclude(JsonInclude.Include.NON_DEFAULT)
        long deleted,
    @JsonProperty("share") @JsonSetter(nulls = Nulls.SET) @JsonInclude(JsonInclude.Include.NON_NULL)
        Origin.@Nullable Share share,
    @JsonProperty("joined")
        @JsonSetter(nulls = Nulls.SET)
        @JsonInclude(JsonInclude.Include.NON_NULL)
        Origin.@Nullable Joined joined) {
  public static final String OFFSETS = "winnow.offsets";

  /** The entry {@link #OFFSETS} is plain text, and every query reads the footer. */
  private static final int MAX_LISTED_PARTITIONS = 100;

  /**
   * The part of an original file that one sorted file holds. The original's rows are numbered, and
   * each sorted file takes one range of those numbers, so the shares show whether every row is
   * there exactly once.
   *
   * @param from the start of the range; its length is the origin's rows plus its deleted rows
   * @param of the number of rows in the original file
   */
  public record Share(@JsonProperty("from") long from, @JsonProperty("of") long of) {}

  /**
   * What is left of the origins that were joined into one. Its commit then spans theirs, and has
   * the time of the last.
   *
   * @param since the time of their first commit
   * @param checksum the sum of their {@link OriginChecksum checksums}
   */
  public record Joined(
      @JsonProperty("since") long since, @JsonProperty("checksum") long checksum) {}

  public Origin(String name, long rows, Origin.@Nullable Commit commit) {
    this(name, rows, commit, null, false, 0, null, null);
  }

  /** Returns the time of the first commit that has rows here. */
  public long committedSince() {
    return joined != null ? joined.since : requireNonNull(commit).time;
  }

  /** Returns a value that is equal for two origins of the same committed rows. */
  public Object identity() {
    return List.of(requireNonNull(commit), shareOrWhole(), Optional.ofNullable(joined));
  }

  /** Returns this origin's share, which is the whole original file if that has not been split. */
  public Share shareOrWhole() {
    return share != null ? share : new Share(0, rows + deleted);
  }

  /** Returns the end of this origin's share, exclusive. */
  public long end() {
    return shareOrWhole().from + rows + deleted;
  }

  /** Returns an origin for another share of the same original file. */
  Origin share(long from, long left, long gone) {
    long of = shareOrWhole().of;
    return new Origin(
        name,
        left,
        commit,
        times,
        timesOfField,
        gone,
        left + gone == of ? null : new Share(from, of),
        joined);
  }

  public Origin without(long deletedRows) {
    return new Origin(
        name,
        rows - deletedRows,
        commit,
        times,
        timesOfField,
        deleted + deletedRows,
        share,
        joined);
  }

  /**
   * Describes one file of a commit. It is file number {@code index} of {@code files}, and holds the
   * offsets {@code first} to {@code last}.
   *
   * @param previous the {@code next} of the preceding commit with files, or -1 if there is none
   * @param start the lowest offset in any of the commit's files
   */
  public record Commit(
      @JsonProperty("topic") String topic,
      @JsonProperty("partition") int partition,
      @JsonProperty("generation") String generation,
      @JsonProperty("previous") long previous,
      @JsonProperty("previousTime") long previousTime,
      @JsonProperty("start") long start,
      @JsonProperty("next") long next,
      @JsonProperty("time") long time,
      @JsonProperty("index") int index,
      @JsonProperty("files") int files,
      @JsonProperty("first") long first,
      @JsonProperty("last") long last) {
    public Partition source() {
      return new Partition(topic, partition);
    }

    public Commit asFile(int newIndex, int newFiles) {
      return new Commit(
          topic,
          partition,
          generation,
          previous,
          previousTime,
          start,
          next,
          time,
          newIndex,
          newFiles,
          first,
          last);
    }

    /** Returns the offset from which this commit accounts for its partition. */
    public long from() {
      return previous >= 0 ? previous : start;
    }

    /**
     * Whether this is the same commit as another, or stands for several among which that one is.
     */
    public boolean includes(Commit other) {
      return topic.equals(other.topic)
          && partition == other.partition
          && generation.equals(other.generation)
          && from() < other.next
          && other.next <= next;
    }
  }

  public static List<Origin> of(ParquetFile file) {
    return StoredOrigins.of(file).origins();
  }

  /**
   * Like {@link #of}, but throws if the file does not have the number of rows that were committed.
   */
  public static List<Origin> ofVerified(ParquetFile file) {
    List<Origin> origins = of(file);
    long committed = origins.stream().mapToLong(Origin::rows).sum();
    if (committed != file.footer().num_rows)
      throw new FormatException(
              "mismatch: it has "
                  + file.footer().num_rows
                  + " rows, but "
                  + committed
                  + " were committed")
          .in(file.source().name());
    return origins;
  }

  /**
   * Returns the footer entries for a file that holds the rows of these origins, one origin after
   * the other.
   */
  public static Map<String, String> entries(List<Origin> origins) {
    return entries(new StoredOrigins(origins, null));
  }

  static Map<String, String> entries(StoredOrigins stored) {
    List<Origin> origins = stored.origins();
    Map<String, String> entries = new HashMap<>(Map.of(StoredOrigins.ENTRY, stored.text()));
    List<Commit> commits = origins.stream().map(Origin::commit).filter(Objects::nonNull).toList();
    List<ObjectNode> ranges =
        commits.stream()
            .collect(Collectors.groupingBy(Commit::source, TreeMap::new, Collectors.toList()))
            .values()
            .stream()
            .map(Origin::offsets)
            .toList();
    if (!ranges.isEmpty()) {
      ObjectNode offsets = Documents.create().setAll(ranges.get(0));
      if (ranges.size() > 1)
        offsets
            .putArray("others")
            .addAll(ranges.subList(1, Math.min(ranges.size(), MAX_LISTED_PARTITIONS)));
      if (ranges.size() > MAX_LISTED_PARTITIONS)
        offsets.put("unlisted", ranges.size() - MAX_LISTED_PARTITIONS);
      entries.put(OFFSETS, offsets.toString());
    }
    return entries;
  }

  private static ObjectNode offsets(List<Commit> commits) {
    return Documents.JSON
        .createObjectNode()
        .put("topic", commits.get(0).topic)
        .put("partition", commits.get(0).partition)
        .put("first", commits.stream().mapToLong(Commit::first).min().orElseThrow())
        .put("last", commits.stream().mapToLong(Commit::last).max().orElseThrow());
  }
}
