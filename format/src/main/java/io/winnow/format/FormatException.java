package io.winnow.format;

/** A stored file or document is damaged, too new, or of a kind that Winnow cannot handle. */
public final class FormatException extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final String file;

  public FormatException(String message) {
    super(message);
    file = "";
  }

  private FormatException(String file, FormatException cause) {
    super(file + ": " + cause.getMessage(), cause);
    this.file = file;
  }

  public FormatException(String message, Throwable cause) {
    super(message, cause);
    file = "";
  }

  /** The same failure, laid on the file that was being read. */
  public FormatException in(String name) {
    return file.isEmpty() ? new FormatException(name, this) : this;
  }

  /** The name of the file at fault, or empty. */
  public String file() {
    return file;
  }
}
