package io.winnow.format;

/**
 * A file no longer fits its table, which has changed since the file began. Its records must be read
 * again.
 */
public final class OutdatedFileException extends RuntimeException {
  private static final long serialVersionUID = 1;

  public OutdatedFileException(String message) {
    super(message);
  }
}
