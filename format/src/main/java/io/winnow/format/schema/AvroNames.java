package io.winnow.format.schema;

import java.util.Objects;
import java.util.Set;
import java.util.regex.Pattern;
import org.apache.avro.Schema;
import org.jspecify.annotations.Nullable;

/** Field names that Avro would refuse travel in a property, beside a name that it accepts. */
public final class AvroNames {
  private static final String NAME = "winnow.name";
  private static final Pattern OTHER = Pattern.compile("[^A-Za-z0-9_]");

  private AvroNames() {}

  public static String original(Schema.Field field) {
    return Objects.requireNonNullElse(field.getProp(NAME), field.name());
  }

  /** A valid name like the given one, which is added to those taken. */
  public static String unique(String name, Set<String> taken) {
    String valid = OTHER.matcher(name).replaceAll("_");
    String base = valid.isEmpty() || Character.isDigit(valid.charAt(0)) ? "_" + valid : valid;
    String result = base;
    for (int n = taken.size(); !taken.add(result); n++) result = base + "_" + n;
    return result;
  }

  public static Schema.Field field(
      String original,
      String preferred,
      Schema schema,
      @Nullable Object fallback,
      Set<String> taken) {
    Schema.Field field = new Schema.Field(unique(preferred, taken), schema, null, fallback);
    if (!field.name().equals(original)) field.addProp(NAME, original);
    return field;
  }
}
