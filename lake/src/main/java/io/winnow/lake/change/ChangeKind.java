package io.winnow.lake.change;

/**
 * What a record does to a table that holds each key's current row. Change lists store the ordinals.
 */
public enum ChangeKind {
  PUT,
  DELETE,
  /** A null value. Debezium sends one after each delete. */
  TOMBSTONE,
  TRUNCATE
}
