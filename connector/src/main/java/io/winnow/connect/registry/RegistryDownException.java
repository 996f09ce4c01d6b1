package io.winnow.connect.registry;

/** The schema registry cannot be reached for now. */
public final class RegistryDownException extends RuntimeException {
  private static final long serialVersionUID = 1;

  RegistryDownException(String message) {
    super(message);
  }
}
