package io.winnow.format.page;

/** How chunks are encoded. */
public record PageOptions(Codec codec, int level, int pageBytes, Encodings encodings) {}
