package io.winnow.format.schema;

/** A hot key and the column that holds its values. */
public record Sidecar(String key, String column) {}
