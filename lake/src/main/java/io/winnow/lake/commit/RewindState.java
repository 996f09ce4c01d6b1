package io.winnow.lake.commit;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import java.time.Instant;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Says that commits are being taken back. No task writes to the log until that is through.
 *
 * @param since the time from which commits are taken back, in epoch milliseconds
 * @param cuts for each generation, the offset after which its commits go; null until that is known
 */
public record RewindState(
    @JsonProperty("since") long since,
    @JsonProperty("cuts") @JsonSetter(nulls = Nulls.SET, contentNulls = Nulls.FAIL)
        @Nullable Map<String, Long> cuts) {
  public boolean takesBack(Origin.Commit commit) {
    return cuts != null && commit.next() > cuts.getOrDefault(commit.generation(), Long.MAX_VALUE);
  }

  /** For a message. */
  public String describe() {
    return "a rewind is under way. If it was cut short, run it again: winnow rewind TABLE --to "
        + Instant.ofEpochMilli(since);
  }
}
