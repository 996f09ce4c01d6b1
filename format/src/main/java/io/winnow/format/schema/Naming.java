package io.winnow.format.schema;

import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * The other names of a field that a schema has renamed. A table keeps the name that it saw first.
 *
 * @param latest what the newest schema calls it; empty if that is the field's own name
 * @param aliases by which it is recognized: names that it has had, and for Protobuf its {@link
 *     #ofNumber number}
 */
public record Naming(String latest, Set<String> aliases) {
  public static final Naming NONE = new Naming("", Set.of());

  public Naming {
    aliases = Set.copyOf(aliases);
  }

  public static Naming ofNumber(String message, int number) {
    return new Naming("", Set.of(message + "#" + number));
  }

  /** The aliases that are names. */
  public List<String> formerNames() {
    return aliases.stream().filter(alias -> !alias.contains("#")).sorted().toList();
  }

  Naming and(Naming later) {
    if (later.equals(NONE) || later.equals(this)) return this;
    Set<String> both = new HashSet<>(aliases);
    both.addAll(later.aliases);
    return new Naming(later.latest.isEmpty() ? latest : later.latest, both);
  }
}
