package io.winnow.lake.store;

import org.jspecify.annotations.Nullable;

/** A store call failed. After a transient failure, a write may still have landed. */
public final class StoreException extends RuntimeException {
  private static final long serialVersionUID = 1;

  public enum Reason {
    TRANSIENT,
    PERMANENT,
    NOT_FOUND
  }

  private final Reason reason;

  public StoreException(Reason reason, String message, @Nullable Throwable cause) {
    super(message, cause);
    this.reason = reason;
  }

  public Reason reason() {
    return reason;
  }
}
