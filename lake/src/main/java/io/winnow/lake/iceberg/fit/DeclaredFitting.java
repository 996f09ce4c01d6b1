package io.winnow.lake.iceberg.fit;

import io.winnow.format.schema.Field;
import io.winnow.format.schema.Struct;
import io.winnow.format.schema.Type;
import io.winnow.format.value.Members;
import io.winnow.lake.iceberg.schema.TableColumn;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Fits the structs of a schema. Fields that have no column stay as they are. */
final class DeclaredFitting implements Fitting {
  private final Struct source;
  private final Map<String, MemberFitting> byName = new LinkedHashMap<>();
  private final List<MemberFitting> lacking = new ArrayList<>();
  private boolean renames;

  /** The predicate tells of the columns that another part of the row fills. */
  static Fitting of(
      TableColumn column, Struct source, Predicate<TableColumn> isFilled, Fittings all) {
    DeclaredFitting fitting = new DeclaredFitting(column, source, isFilled, all);
    return !fitting.renames
            && fitting.lacking.isEmpty()
            && fitting.byName.values().stream().allMatch(member -> member.values.changesNothing())
        ? new Fitting.Unchanged(source)
        : fitting;
  }

  private DeclaredFitting(
      TableColumn struct, Struct source, Predicate<TableColumn> isFilled, Fittings all) {
    this.source = source;
    Map<String, Field> fields = new LinkedHashMap<>();
    source.fields().forEach(field -> fields.put(field.name(), field));
    source
        .fields()
        .forEach(
            field -> field.naming().aliases().forEach(alias -> fields.putIfAbsent(alias, field)));
    @Nullable String[] names = new ColumnNames(struct.children(), true).match(fields.keySet());
    for (int i = 0; i < names.length; i++) {
      TableColumn column = struct.children().get(i);
      Field field = names[i] == null ? null : fields.get(names[i]);
      if (field != null && !byName.containsKey(field.name())) {
        boolean isMapped =
            field.name().equals(names[i])
                && !field.name().equalsIgnoreCase(column.field().name())
                && !field.name().equalsIgnoreCase(column.names().get(0));
        renames |= isMapped;
        byName.put(
            field.name(),
            new MemberFitting(
                column,
                isMapped ? new Field(column.names().get(0), field.type(), field.optional()) : field,
                all));
      } else if (!isFilled.test(column) && needsAValue(column, all)) {
        lacking.add(MemberFitting.undeclared(column, all));
      }
    }
  }

  /**
   * A file that left out a column with an initial default would be read as having that, and not
   * null.
   */
  private static boolean needsAValue(TableColumn column, Fittings all) {
    return column.field().writeDefault() != null
        || column.field().initialDefault() != null
        || NullableFitting.refusesNull(column, all);
  }

  @Override
  public Type type() {
    return source.with(
        Stream.concat(
                source.fields().stream()
                    .map(
                        field ->
                            Optional.ofNullable(byName.get(field.name()))
                                .map(MemberFitting::field)
                                .orElse(field)),
                lacking.stream().map(MemberFitting::field))
            .toList());
  }

  @Override
  public Object apply(Object value) {
    List<Members.Member> fitted = new ArrayList<>();
    Map<String, Object> given = new HashMap<>();
    for (Members.Member member : ((Members) value).members()) {
      if (byName.containsKey(member.field().name()))
        given.put(member.field().name(), member.value());
      else fitted.add(member);
    }
    byName.forEach((name, member) -> member.add(given.get(name), fitted));
    lacking.forEach(member -> member.addDefault(fitted));
    return new Members(source, fitted);
  }
}
