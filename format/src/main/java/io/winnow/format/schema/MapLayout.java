package io.winnow.format.schema;

/** How a map is stored. A merge of two layouts has the later one in this order. */
public enum MapLayout {
  PLAIN,
  COPY,
  SIDECAR,
  NESTED,
  VARIANT;

  /** Whether a hot key's values are in its sidecar alone, and the other entries in a residual. */
  public boolean hasResidual() {
    return this == SIDECAR || this == NESTED;
  }
}
