package io.winnow.format.settings;

/** A setting has a bad value, alone or together with others. */
public final class SettingException extends RuntimeException {
  private static final long serialVersionUID = 1;
  private final String setting;

  public SettingException(String setting, String reason) {
    super(setting + ": " + reason);
    this.setting = setting;
  }

  public String setting() {
    return setting;
  }
}
