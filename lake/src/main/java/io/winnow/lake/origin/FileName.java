package io.winnow.lake.origin;

import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.math.NumberUtils;
import org.jspecify.annotations.Nullable;

/**
 * The parts of a data file's name, which has the form {@code
 * <topic>+<partition>+<offset>[+<suffix>][.<token>]<extension>}.
 *
 * @param suffix empty, or a letter and eight hex digits; the letter c marks a compacted file
 * @param token a letter and eight random hex digits for a file that was finished before its commit;
 *     otherwise empty. The letter is s if a task's partitions shared the file, and p in format
 *     version 3.
 */
public record FileName(
    Partition partition,
    long start,
    String stem,
    String delimiter,
    String suffix,
    String token,
    String extension) {
  private static final Pattern NAME =
      Pattern.compile(
          "((.+?)([^A-Za-z0-9/])(\\d{1,9})\\3(\\d{1,30}))(?:\\3([a-z][0-9a-f]{8}))?(?:\\.([ps][0-9a-f]{8}))?((?:\\.[a-z][a-z0-9]*){1,3})");

  public static @Nullable FileName parse(String key) {
    Matcher name = NAME.matcher(key.substring(key.lastIndexOf('/') + 1));
    long start = name.matches() ? NumberUtils.toLong(name.group(5), -1) : -1;
    return start < 0
        ? null
        : new FileName(
            new Partition(name.group(2), Integer.parseInt(name.group(4))),
            start,
            name.group(1),
            name.group(3),
            Objects.toString(name.group(6), ""),
            Objects.toString(name.group(7), ""),
            name.group(8));
  }

  public static Optional<FileName> of(String key) {
    return Optional.ofNullable(parse(key));
  }

  /** Returns the part of a key that a data file shares with its sibling files. */
  public static String stemOf(String key) {
    return of(key).map(name -> key.substring(0, key.lastIndexOf('/') + 1) + name.stem).orElse(key);
  }

  public static String format(
      Partition partition, long start, String delimiter, int digits, String suffix) {
    return partition.topic()
        + delimiter
        + partition.number()
        + delimiter
        + StringUtils.leftPad(Long.toString(start), digits, '0')
        + (suffix.isEmpty() ? "" : delimiter + suffix);
  }

  public static String newSuffix(char letter) {
    return letter + UUID.randomUUID().toString().substring(0, 8);
  }

  public boolean wasFinishedBeforeItsCommit() {
    return !token.isEmpty();
  }

  /**
   * Whether the file may have rows of other partitions than the one in its name, which is that of
   * its first row.
   */
  public boolean mayHoldOtherPartitions() {
    return isCompacted() || token.startsWith("s");
  }

  public boolean isCompacted() {
    return suffix.startsWith("c");
  }

  /** Whether the file holds the keys or headers of a data file. */
  public boolean isSibling() {
    return extension.startsWith(".keys.") || extension.startsWith(".headers.");
  }

  /** Whether Winnow made this file by merging or rewriting others. */
  public static boolean isCompacted(String key) {
    return of(key)
        .map(FileName::isCompacted)
        .orElse(key.matches("(.*/)?compacted-c\\p{XDigit}{8}\\.parquet"));
  }
}
