package io.winnow.lake.commit;

import com.fasterxml.jackson.annotation.JsonProperty;
import java.util.UUID;

/**
 * How far a log's commits have reached their Iceberg tables. Each commit with files names the one
 * before it, in the progress that it started from.
 *
 * @param log tells this log from any other that has had its place, whose numbers mean other commits
 * @param entry the number of the last commit with files, or 0
 * @param nonce that entry's
 * @param published the number up to which all commits are known to be in their tables
 * @param offset the offset that those commits reach, or -1
 */
public record PublishProgress(
    @JsonProperty("log") String log,
    @JsonProperty("entry") long entry,
    @JsonProperty("nonce") String nonce,
    @JsonProperty("published") long published,
    @JsonProperty("offset") long offset) {
  static PublishProgress from(long offset) {
    return new PublishProgress(UUID.randomUUID().toString().substring(0, 13), 0, "", 0, offset);
  }

  PublishProgress filed(long number, String itsNonce) {
    return new PublishProgress(log, number, itsNonce, published, offset);
  }

  public PublishProgress reached(long number, long itsOffset) {
    return new PublishProgress(log, entry, nonce, number, itsOffset);
  }

  /** Whether commits may still wait. */
  public boolean waits() {
    return entry > published;
  }
}
