package io.winnow.format.write;

import io.winnow.format.BadRecordException;
import io.winnow.format.avro.AvroInput;
import io.winnow.format.avro.AvroPlan;
import io.winnow.format.input.Input;
import io.winnow.format.json.JsonInput;
import io.winnow.format.schema.Field;
import io.winnow.format.schema.Struct;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The schema of the rows that a file has taken so far. */
final class RowTypes {
  private final Set<List<AvroPlan>> seen = new HashSet<>();
  private List<Input> last = List.of();
  private Struct type = Struct.EMPTY;

  Struct type() {
    return type;
  }

  boolean hasSeen(List<Input> row) {
    boolean same = row.size() == last.size();
    for (int i = 0; same && i < row.size(); i++) same = planOf(row.get(i)) == planOf(last.get(i));
    return same || seen.contains(plans(row));
  }

  void add(List<Input> row, Struct widened) {
    seen.add(plans(row));
    last = row;
    type = widened;
  }

  /** The declared fields of a row. With JSON in it, all are optional, and inference adds more. */
  static Struct of(List<Input> row) {
    if (row.size() == 1 && row.get(0) instanceof AvroInput only) return only.plan().type();
    List<Field> fields = new ArrayList<>();
    Set<String> names = new HashSet<>();
    for (Input part : row) {
      if (!(part instanceof AvroInput avro)) continue;
      for (Field field : avro.plan().type().fields()) {
        if (!names.add(field.name())) throw clash(field);
        fields.add(field);
      }
    }
    return new Struct(
        row.get(0) instanceof AvroInput first ? first.plan().type().name() : Struct.INFERRED,
        fields,
        false);
  }

  static void checkJson(List<Input> row) {
    if (row.size() < 2
        || !(row.get(0) instanceof JsonInput json)
        || !(json.value() instanceof Map<?, ?> object)) return;
    for (Field field : of(row).fields()) if (object.containsKey(field.name())) throw clash(field);
  }

  private static BadRecordException clash(Field field) {
    return new BadRecordException("the record has a field with the name of an added column")
        .within(field.name());
  }

  private static @Nullable AvroPlan planOf(Input part) {
    return part instanceof AvroInput avro ? avro.plan() : null;
  }

  private static List<AvroPlan> plans(List<Input> row) {
    return row.stream().map(RowTypes::planOf).toList();
  }
}
