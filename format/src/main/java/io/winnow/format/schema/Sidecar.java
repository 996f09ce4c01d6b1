package io.winnow.format.schema;

/**
 * A hot key and the column that holds its values. In a file's schema the state is always partial.
 */
public record Sidecar(String key, String column, Sidecar.State state) {
  /** What a table knows of its files. */
  public enum State {
    /** Some files may have the key only in the map. */
    PARTIAL,
    /** As partial, but every new file must have the sidecar. */
    REQUIRED,
    /** Every file has each of the key's values in the sidecar, and every new file must. */
    COMPLETE
  }

  public Sidecar(String key, String column) {
    this(key, column, State.PARTIAL);
  }

  /** The same in a column of another name. */
  public Sidecar in(String other) {
    return new Sidecar(key, other, state);
  }

  public Sidecar as(State other) {
    return new Sidecar(key, column, other);
  }

  public boolean isRequired() {
    return state != State.PARTIAL;
  }

  public boolean isComplete() {
    return state == State.COMPLETE;
  }
}
