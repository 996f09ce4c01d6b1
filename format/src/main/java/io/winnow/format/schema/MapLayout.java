package io.winnow.format.schema;

/** How a map is stored. A merge of two layouts has the later one in this order. */
public enum MapLayout {
  PLAIN,
  COPY,
  SIDECAR,
  VARIANT
}
