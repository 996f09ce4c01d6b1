package io.winnow.format.schema;

/** A map with string keys; {@code optional} says whether its values can be null. */
public record MapOf(Type value, boolean optional) implements Type {
  @Override
  public String tag() {
    return "map_" + value.tag();
  }
}
