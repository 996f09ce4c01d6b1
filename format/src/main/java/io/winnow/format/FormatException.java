package io.winnow.format;

/** A stored file or document is damaged, too new, or of a kind that Winnow cannot handle. */
public final class FormatException extends RuntimeException {
  private static final long serialVersionUID = 1;

  public FormatException(String message) {
    super(message);
  }

  public FormatException(String message, Throwable cause) {
    super(message, cause);
  }
}
