package io.winnow.lake.commit;

import com.fasterxml.jackson.annotation.JsonProperty;

/**
 * What became of the records that a task was given.
 *
 * @param rejected bad records, which went to the dead letter queue or to the log
 * @param skipped ignored null values, and records that another sink's files hold
 */
public record Counts(
    @JsonProperty("taken") long taken,
    @JsonProperty("rows") long rows,
    @JsonProperty("rejected") long rejected,
    @JsonProperty("skipped") long skipped) {
  public static final Counts NONE = new Counts(0, 0, 0, 0);

  public boolean addUp() {
    return taken == rows + rejected + skipped;
  }

  public Counts plus(Counts other) {
    return new Counts(
        taken + other.taken, rows + other.rows, rejected + other.rejected, skipped + other.skipped);
  }
}
