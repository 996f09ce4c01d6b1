package io.winnow.format;

import java.util.Locale;

/** Enum constants as users and stored documents spell them. */
public final class EnumNames {
  private EnumNames() {}

  public static String of(Enum<?> value) {
    return value.name().toLowerCase(Locale.ROOT);
  }
}
