package io.winnow.format.schema;

import org.apache.commons.lang3.Strings;

/**
 * A hot key and the column that holds its values. In a file's schema the state is always partial.
 */
public record Sidecar(String key, String column, Sidecar.State state) {
  /** Ends the name of a column that older files lack, although they may have its key. */
  public static final String PARTIAL = "__partial";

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

  /** Whether its column is named as that of a key which came later than its map. */
  public boolean isLate() {
    boolean spellsTheKey =
        Strings.CI.endsWith(key, PARTIAL)
            ? column.equalsIgnoreCase(key)
            : Names.slug(key).equals("partial")
                && !column.matches("(.*partial(_[0-9a-f]{8})*)?" + PARTIAL);
    return column.endsWith(PARTIAL) && !spellsTheKey;
  }

  /** The name of a column that has all of the key's values. */
  public String plainName() {
    return isLate() ? Strings.CS.removeEnd(column, PARTIAL) : column;
  }

  public boolean isRequired() {
    return state != State.PARTIAL;
  }

  public boolean isComplete() {
    return state == State.COMPLETE;
  }
}
