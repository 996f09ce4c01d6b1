package io.winnow.connect.input;

import java.util.function.BooleanSupplier;

/** A record needs an answer that has not come. It is read again once the condition holds. */
public final class NotReadyException extends RuntimeException {
  private static final long serialVersionUID = 1;
  private final transient BooleanSupplier ready;
  private final boolean failed;

  NotReadyException(String message, BooleanSupplier ready, boolean failed) {
    super(message, null, false, false);
    this.ready = ready;
    this.failed = failed;
  }

  public BooleanSupplier ready() {
    return ready;
  }

  /** Whether the question failed and will be asked again, rather than being under way. */
  public boolean failed() {
    return failed;
  }
}
