package io.winnow.format.page;

import java.util.EnumSet;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import org.apache.parquet.format.Encoding;
import org.apache.parquet.format.FileMetaData;

/** Which of Parquet's encodings a writer may choose from. */
public enum Encodings {
  /** Plain and dictionary, which every engine reads right. */
  AUTO,
  /** As {@link #AUTO}, with the dictionary under the name that Parquet's first release gave it. */
  CONSERVATIVE,
  /** Also the delta encodings and byte stream split. */
  ALL;

  private static final Set<Encoding> PORTABLE =
      EnumSet.of(
          Encoding.PLAIN,
          Encoding.PLAIN_DICTIONARY,
          Encoding.RLE_DICTIONARY,
          Encoding.RLE,
          Encoding.BIT_PACKED);

  /** The encodings in a file that some engines misread or refuse. */
  public static Set<Encoding> unportableIn(FileMetaData footer) {
    return footer.row_groups.stream()
        .flatMap(group -> group.columns.stream())
        .flatMap(chunk -> chunk.meta_data.encodings.stream())
        .filter(encoding -> !PORTABLE.contains(encoding))
        .collect(Collectors.toCollection(TreeSet::new));
  }
}
