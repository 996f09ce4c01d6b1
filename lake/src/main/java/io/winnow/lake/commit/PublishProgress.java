package io.winnow.lake.commit;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import java.util.UUID;

/**
 * How far a partition's commits have been published to their Iceberg tables. Entry numbers here
 * count on from the partition's own log: entry n of the topic's log is number {@code base + n}.
 *
 * @param logId distinguishes this series of commits from an earlier one of the same partition,
 *     whose entry numbers meant other commits
 * @param lastDataEntry the number of the last entry that committed files, or 0
 * @param nonce the nonce of the last entry with files in the partition's own log, or empty
 * @param publishedEntry the entry number up to which all commits are known to be in their tables
 * @param publishedOffset the offset that those commits reach, or -1
 * @param topicLog the id of the topic's log; empty until the partition has moved there
 * @param base the number of the last entry with files in the partition's own log, once it has moved
 */
public record PublishProgress(
    @JsonProperty("log") String logId,
    @JsonProperty("entry") long lastDataEntry,
    @JsonProperty("nonce") String nonce,
    @JsonProperty("published") long publishedEntry,
    @JsonProperty("offset") long publishedOffset,
    @JsonProperty("topicLog")
        @JsonSetter(nulls = Nulls.AS_EMPTY)
        @JsonInclude(JsonInclude.Include.NON_EMPTY)
        String topicLog,
    @JsonProperty("base")
        @JsonSetter(nulls = Nulls.AS_EMPTY)
        @JsonInclude(JsonInclude.Include.NON_DEFAULT)
        long base) {
  static PublishProgress from(long offset) {
    return new PublishProgress(newId(), 0, "", 0, offset, "", 0);
  }

  static String newId() {
    return UUID.randomUUID().toString().substring(0, 13);
  }

  PublishProgress movedTo(String id) {
    return new PublishProgress(
        logId, lastDataEntry, nonce, publishedEntry, publishedOffset, id, lastDataEntry);
  }

  /** Records a commit with files, given its number in the topic's log. */
  PublishProgress withDataEntry(long number) {
    return new PublishProgress(
        logId, base + number, nonce, publishedEntry, publishedOffset, topicLog, base);
  }

  public PublishProgress withPublished(long number, long reachedOffset) {
    return new PublishProgress(logId, lastDataEntry, nonce, number, reachedOffset, topicLog, base);
  }

  /** Returns the number of the last entry with files in the partition's own log. */
  long lastOwnDataEntry() {
    return topicLog.isEmpty() ? lastDataEntry : base;
  }
}
