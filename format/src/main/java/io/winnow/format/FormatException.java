package io.winnow.format;

import java.nio.BufferUnderflowException;
import java.time.DateTimeException;
import java.util.NoSuchElementException;
import java.util.function.Supplier;
import org.apache.avro.AvroRuntimeException;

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

  /**
   * Reads from a file. What only nonsense in its content can cause is reported as damage to it. A
   * failure of the store passes through.
   */
  public static <T> T guard(String file, Supplier<T> reading) {
    try {
      return reading.get();
    } catch (FormatException e) {
      throw e.in(file);
    } catch (IndexOutOfBoundsException
        | NullPointerException
        | ClassCastException
        | IllegalArgumentException
        | ArithmeticException
        | NoSuchElementException
        | NegativeArraySizeException
        | BufferUnderflowException
        | AvroRuntimeException
        | DateTimeException
        | BadRecordException e) {
      throw new FormatException("it is damaged (" + e + ")", e).in(file);
    }
  }
}
