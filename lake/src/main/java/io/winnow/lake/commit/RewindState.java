package io.winnow.lake.commit;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import io.winnow.lake.origin.Origin;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Marks a log whose commits are being rewound. No task writes to the log until the rewind has
 * finished.
 *
 * @param since commits from this time on are removed, in epoch milliseconds
 * @param lastKeptOffsets for each generation, the offset after which commits are removed; null
 *     until that has been worked out
 * @param missing the keys of files that are gone but still listed in their tables, and whose
 *     records will land again
 * @param lost the lost file that caused the rewind; null if a person asked for it
 */
public record RewindState(
    @JsonProperty("since") long since,
    @JsonProperty("cuts") @JsonSetter(nulls = Nulls.SET, contentNulls = Nulls.FAIL)
        @Nullable Map<String, Long> lastKeptOffsets,
    @JsonProperty("missing") @JsonSetter(nulls = Nulls.AS_EMPTY, contentNulls = Nulls.FAIL)
        List<String> missing,
    @JsonProperty("lost") @JsonSetter(nulls = Nulls.SET) @Nullable LostFile lost) {
  /** Returns the state of a log that is closed to tasks, but has not been moved back yet. */
  public static RewindState holdingLog(long since, @Nullable LostFile lost) {
    return new RewindState(since, null, List.of(), lost);
  }

  public boolean removes(Origin.Commit commit) {
    return lastKeptOffsets != null
        && commit.next() > lastKeptOffsets.getOrDefault(commit.generation(), Long.MAX_VALUE);
  }

  /** Whether a joined origin has rows both of commits that are removed and of commits that stay. */
  public boolean cutsThrough(Origin origin) {
    Origin.Commit span = origin.commit();
    return origin.joined() != null
        && span != null
        && removes(span)
        && span.from() < requireNonNull(requireNonNull(lastKeptOffsets).get(span.generation()));
  }

  /** Describes the rewind and how to finish it, for an error message. */
  public String describe() {
    return lost != null
        ? lost.describe()
        : "a rewind is under way. If it was cut short, run it again: winnow rewind TABLE --to "
            + Instant.ofEpochMilli(since);
  }
}
