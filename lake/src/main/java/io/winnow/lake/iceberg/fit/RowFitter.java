package io.winnow.lake.iceberg.fit;

import io.winnow.format.input.Input;
import io.winnow.format.input.Row;
import io.winnow.format.json.JsonInput;
import io.winnow.format.schema.Field;
import io.winnow.format.schema.Struct;
import io.winnow.format.settings.WriterSettings;
import io.winnow.format.value.Members;
import io.winnow.format.value.ValueInput;
import io.winnow.format.value.ValueReader;
import io.winnow.lake.iceberg.catalog.IcebergSettings;
import io.winnow.lake.iceberg.schema.TableColumn;
import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Gives rows the columns of one state of a table. A part of a row whose schema needs no change
 * passes as it is. For one thread.
 */
public final class RowFitter {
  private static final int MAX_SCHEMAS = 1000;

  private final TableColumn table;
  private final boolean isWinnows;
  private final IcebergSettings iceberg;
  private final WriterSettings settings;
  private final ValueReader reader = new ValueReader();

  /** By the type of a row's first part. */
  private final IdentityHashMap<Struct, List<Part>> plans = new IdentityHashMap<>();

  /**
   * In a table that Winnow made, the keys of JSON that no column claims are left to the file's own
   * inference.
   */
  public RowFitter(
      TableColumn table, boolean isWinnows, IcebergSettings iceberg, WriterSettings settings) {
    this.table = table;
    this.isWinnows = isWinnows;
    this.iceberg = iceberg;
    this.settings = settings;
  }

  /**
   * Throws BadRecordException, naming the field, if a column cannot hold the row's value exactly.
   */
  public Row fit(Row row) {
    if (table.children().isEmpty() || row.parts().isEmpty()) return row;
    List<Part> plan = plans.get(row.parts().get(0).type());
    if (plan == null || !isFor(plan, row)) {
      if (plans.size() >= MAX_SCHEMAS) plans.clear();
      plan =
          IntStream.range(0, row.parts().size()).mapToObj(index -> new Part(row, index)).toList();
      plans.put(row.parts().get(0).type(), plan);
    }
    List<Input> parts = new ArrayList<>(plan.size() + 1);
    for (int i = 0; i < plan.size(); i++) plan.get(i).fit(row.parts().get(i), parts);
    return new Row(parts, row.hasValue());
  }

  @SuppressWarnings("ReferenceEquality") // All inputs of one schema have the same type object.
  private static boolean isFor(List<Part> plan, Row row) {
    boolean same = plan.size() == row.parts().size();
    for (int i = 0; same && i < plan.size(); i++)
      same = plan.get(i).source == row.parts().get(i).type();
    return same;
  }

  private final class Part {
    private final Struct source;
    private final Fittings all = new Fittings(iceberg, settings, reader);
    private final Fitting fitting;
    private Struct type;

    /** The first part also sees to the columns that no part has. */
    Part(Row row, int index) {
      source = row.parts().get(index).type();
      Set<String> added =
          row.parts().stream()
              .skip(1)
              .flatMap(part -> part.type().fields().stream())
              .map(Field::name)
              .collect(Collectors.toSet());
      fitting =
          index == 0 && row.isSchemaless()
              ? new ObjectFitting(table, added, all)
              : DeclaredFitting.of(
                  table,
                  source,
                  column -> index > 0 || !Collections.disjoint(column.names(), added),
                  all);
      type = (Struct) fitting.type();
    }

    void fit(Input input, List<Input> parts) {
      if (fitting instanceof Fitting.Unchanged) parts.add(input);
      else if (!(fitting instanceof ObjectFitting object))
        parts.add(typed(fitting.apply(reader.read(input))));
      else fitJson(object, input, parts);
    }

    private void fitJson(ObjectFitting object, Input input, List<Input> parts) {
      Object value = input.undeclared();
      Map<?, ?> entries =
          value instanceof Map<?, ?> map
              ? map
              : value == null || isWinnows ? Map.of() : Map.of(Field.label(Field.WHOLE), value);
      if (!isWinnows) {
        parts.add(typed(object.apply(entries)));
        return;
      }
      List<Members.Member> claimed = new ArrayList<>();
      Map<Object, @Nullable Object> rest = object.fill(entries, claimed);
      parts.add(value instanceof Map<?, ?> ? new JsonInput(rest) : input);
      parts.add(typed(new Members(Struct.UNDECLARED, claimed)));
    }

    private Input typed(Object value) {
      if (all.haveWidened) type = (Struct) fitting.type();
      all.haveWidened = false;
      return new ValueInput(type, (Members) value);
    }
  }
}
