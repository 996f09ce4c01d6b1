package io.winnow.format.page;

/** How chunks are encoded. A conservative chunk uses only the plain and dictionary encodings. */
public record PageOptions(Codec codec, int level, int pageBytes, boolean conservative) {}
