package io.winnow.connect.table;

/** Tracks when queries can see one partition's commits. Thread-safe. */
public interface Visibility {
  /** For tables in which a commit's files can be queried as soon as they are complete. */
  Visibility AT_ONCE = new Visibility() {};

  /**
   * Returns the offset before which queries see every record, or -1, given the offset in the log.
   */
  default long offset(long durable) {
    return durable;
  }

  /**
   * Returns when the oldest commit was made that queries do not see yet, or Long.MAX_VALUE if there
   * is none.
   */
  default long since() {
    return Long.MAX_VALUE;
  }

  /** Whether so many commits are unpublished that no more should be made. */
  default boolean isBacklogged() {
    return false;
  }
}
