package io.winnow.connect.input;

/** The schema registry cannot be reached for now. The record that needed it is read again later. */
public final class RegistryDownException extends RuntimeException {
  private static final long serialVersionUID = 1;
  private final long retryAt;

  RegistryDownException(String message, long retryAt) {
    super(message);
    this.retryAt = retryAt;
  }

  public long retryAt() {
    return retryAt;
  }
}
