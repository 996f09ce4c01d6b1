package io.winnow.lake.iceberg.upsert;

import com.fasterxml.jackson.annotation.JsonProperty;

/**
 * When a change was made.
 *
 * @param time its record's timestamp in Kafka
 * @param position its place in the source database's log; 0 if it has none
 * @param sourceTime when the database committed it, in epoch milliseconds
 */
public record ChangeTime(
    @JsonProperty("time") long time,
    @JsonProperty("position") long position,
    @JsonProperty("sourceTime") long sourceTime) {
  boolean bothHavePositions(ChangeTime other) {
    return position != 0 && other.position != 0;
  }

  /**
   * The position and the source's time must agree. A database that was restored counts from a lower
   * position, and a clock can step back, and neither may cost a change.
   */
  boolean isBefore(ChangeTime other) {
    return bothHavePositions(other)
        ? position < other.position && sourceTime <= other.sourceTime
        : time < other.time;
  }
}
