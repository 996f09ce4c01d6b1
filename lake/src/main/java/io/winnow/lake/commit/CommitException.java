package io.winnow.lake.commit;

/** A partition cannot go on safely until an operator acts. The message says how. */
public final class CommitException extends RuntimeException {
  private static final long serialVersionUID = 1;

  public CommitException(Partition partition, String problem) {
    super(partition + ": " + problem);
  }
}
