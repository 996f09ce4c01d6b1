package io.winnow.lake.commit;

import com.fasterxml.jackson.annotation.JsonIgnore;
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
 * @param taken what is left to skip of records that another sink has written
 */
public record Progress(
    String connector,
    String generation,
    String suffix,
    long next,
    long filed,
    long filedAt,
    boolean routed,
    String topicId,
    Progress.@Nullable Fingerprint last,
    List<Progress.Taken> taken) {
  public static final Progress NONE =
      new Progress("", "", "", -1, -1, 0, false, "", null, List.of());

  /** Enough of a record to tell a topic that was made again. The checksum is -1 if unknown. */
  public record Fingerprint(long offset, long timestamp, long checksum) {
    public boolean contradicts(Fingerprint other) {
      return offset == other.offset
          && (timestamp != other.timestamp
              || (checksum >= 0 && other.checksum >= 0 && checksum != other.checksum));
    }
  }

  /**
   * The next {@code rows} records for a folder, from an offset on; null until the first is seen.
   */
  public record Taken(long start, long rows, long writtenAt, @Nullable String folder) {}

  /** Whether nothing has been committed or reset yet. */
  @JsonIgnore
  public boolean isNew() {
    return next < 0 && generation.isEmpty();
  }

  public Progress ownedBy(String name, String id) {
    return new Progress(name, generation, suffix, next, filed, filedAt, routed, id, last, taken);
  }

  public Progress advanced(long offset, @Nullable Fingerprint seen, List<Taken> left) {
    return new Progress(
        connector, generation, suffix, offset, filed, filedAt, routed, topicId, seen, left);
  }

  public Progress filedAt(long time, boolean elsewhere) {
    return new Progress(
        connector, generation, suffix, next, next, time, routed || elsewhere, topicId, last, taken);
  }

  public Progress withNewSuffix() {
    return new Progress(
        connector,
        generation,
        FileName.newSuffix('r'),
        next,
        filed,
        filedAt,
        routed,
        topicId,
        last,
        taken);
  }

  public Progress reset(long offset) {
    String fresh = FileName.newSuffix('r');
    return new Progress(connector, fresh, fresh, offset, -1, 0, routed, "", null, List.of());
  }
}
