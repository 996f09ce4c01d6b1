package io.winnow.lake.commit;

import com.fasterxml.jackson.annotation.JsonIgnore;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How far a partition has come. Every log entry holds all of it.
 *
 * @param connector the owner's name; empty if any connector may take over
 * @param generation changes when an operator moves the offsets, after which they may repeat
 * @param suffix what file names carry, so that no key is used twice
 * @param next the offset to read next; -1 for wherever the consumer group stands
 * @param filed {@code next} after this generation's last commit with files, or -1
 * @param filedAt when that commit was made, in epoch milliseconds
 * @param routed whether a file has ever gone to a table with another name than the topic's
 * @param taken what is left to skip of records that another sink has written; null until the table
 *     has been searched for such files
 * @param settings a digest of the settings under which a record last landed, or empty
 */
public record Progress(
    @JsonProperty("connector") String connector,
    @JsonProperty("generation") String generation,
    @JsonProperty("suffix") String suffix,
    @JsonProperty("next") long next,
    @JsonProperty("filed") long filed,
    @JsonProperty("filedAt") long filedAt,
    @JsonProperty("routed") boolean routed,
    @JsonProperty("topicId") String topicId,
    @JsonProperty("last") @JsonSetter(nulls = Nulls.SET) Progress.@Nullable Fingerprint last,
    @JsonProperty("taken") @JsonSetter(nulls = Nulls.SET, contentNulls = Nulls.FAIL)
        @Nullable List<Progress.Taken> taken,
    @JsonProperty("totals") Progress.Totals totals,
    @JsonProperty("settings") String settings) {

  public static final Progress NONE =
      new Progress("", "", "", -1, -1, 0, false, "", null, null, Totals.from(-1), "");

  /** Enough of a record to tell a topic that was made again. The checksum is -1 if unknown. */
  public record Fingerprint(
      @JsonProperty("offset") long offset,
      @JsonProperty("timestamp") long timestamp,
      @JsonProperty("checksum") long checksum) {
    public boolean contradicts(Fingerprint other) {
      return offset == other.offset
          && (timestamp != other.timestamp
              || (checksum >= 0 && other.checksum >= 0 && checksum != other.checksum));
    }
  }

  /**
   * The next {@code rows} records for a folder, from an offset on; null until the first is seen.
   */
  public record Taken(
      @JsonProperty("start") long start,
      @JsonProperty("rows") long rows,
      @JsonProperty("writtenAt") long writtenAt,
      @JsonProperty("folder") @JsonSetter(nulls = Nulls.SET) @Nullable String folder) {}

  /**
   * The counts of this generation's commits after the one that reached the offset {@code since}.
   */
  public record Totals(@JsonProperty("since") long since, @JsonProperty("counts") Counts counts) {
    public static Totals from(long since) {
      return new Totals(since, Counts.NONE);
    }
  }

  /** Whether nothing has been committed or reset yet. */
  @JsonIgnore
  public boolean isNew() {
    return next < 0 && generation.isEmpty();
  }

  public Progress ownedBy(String name, String id) {
    return new Progress(
        name, generation, suffix, next, filed, filedAt, routed, id, last, taken, totals, settings);
  }

  public Progress advanced(long offset, @Nullable Fingerprint seen, @Nullable List<Taken> left) {
    return new Progress(
        connector,
        generation,
        suffix,
        offset,
        filed,
        filedAt,
        routed,
        topicId,
        seen,
        left,
        totals,
        settings);
  }

  public Progress filedAt(long time, boolean elsewhere, String digest) {
    return new Progress(
        connector,
        generation,
        suffix,
        next,
        next,
        time,
        routed || elsewhere,
        topicId,
        last,
        taken,
        totals,
        digest);
  }

  Progress counting(Counts more) {
    return new Progress(
        connector,
        generation,
        suffix,
        next,
        filed,
        filedAt,
        routed,
        topicId,
        last,
        taken,
        new Totals(totals.since, totals.counts.plus(more)),
        settings);
  }

  public Progress withNewSuffix() {
    return withSuffix(FileName.newSuffix('r'));
  }

  public Progress withSuffix(String other) {
    return new Progress(
        connector,
        generation,
        other,
        next,
        filed,
        filedAt,
        routed,
        topicId,
        last,
        taken,
        totals,
        settings);
  }

  public Progress reset(long offset) {
    String fresh = FileName.newSuffix('r');
    return new Progress(
        connector, fresh, fresh, offset, -1, 0, routed, "", null, null, Totals.from(-1), settings);
  }
}
