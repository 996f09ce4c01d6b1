package io.winnow.lake.iceberg.upsert;

import io.winnow.format.Documents;
import io.winnow.lake.commit.UnpublishedCommit;
import io.winnow.lake.origin.Partition;
import java.time.Instant;

/**
 * An update did not send a value, and the table has no row to take it from. Another partition may
 * still deliver that row.
 */
public final class MissingRowException extends RuntimeException {
  private static final long serialVersionUID = 1;

  public final transient UnpublishedCommit commit;
  public final transient Partition partition;

  /** The update's timestamp in Kafka. */
  public final long time;

  MissingRowException(UnpublishedCommit commit, Partition partition, long time, String field) {
    super(
        "an update of "
            + Instant.ofEpochMilli(time)
            + " leaves "
            + Documents.quote(field)
            + " unsent, and the table has no row with its key");
    this.commit = commit;
    this.partition = partition;
    this.time = time;
  }
}
