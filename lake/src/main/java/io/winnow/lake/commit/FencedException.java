package io.winnow.lake.commit;

/** Another task has written to the partition's log. This one must drop what it has and recover. */
public final class FencedException extends RuntimeException {
  private static final long serialVersionUID = 1;

  public FencedException(Partition partition) {
    super("another task has taken over " + partition);
  }
}
