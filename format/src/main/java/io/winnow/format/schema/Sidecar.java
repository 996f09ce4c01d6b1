package io.winnow.format.schema;

/** A hot key and the column that holds its values. */
public record Sidecar(String key, String column) {
  /** The same in a column of another name. */
  public Sidecar in(String other) {
    return new Sidecar(key, other);
  }
}
