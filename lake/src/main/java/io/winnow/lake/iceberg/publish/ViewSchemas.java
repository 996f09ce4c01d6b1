package io.winnow.lake.iceberg.publish;

import io.winnow.format.schema.Field;
import io.winnow.format.schema.ListOf;
import io.winnow.format.schema.MapLayout;
import io.winnow.format.schema.Sidecar;
import io.winnow.format.schema.Struct;
import io.winnow.format.schema.Type;
import io.winnow.lake.views.IcebergViews;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.iceberg.Schema;
import org.apache.iceberg.types.Types.ListType;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.iceberg.types.Types.StructType;

/** The columns of a table's views, which a catalog stores beside their SQL. */
final class ViewSchemas {
  private ViewSchemas() {}

  /** Those of N_whole, or of N_keys. The type is the table's current one. */
  static Schema of(Schema table, Struct type, boolean keys) {
    List<NestedField> columns = new ArrayList<>(whole(table.asStruct(), type).fields());
    if (keys) {
      Set<String> shredded =
          type.fields().stream()
              .filter(field -> field.layout() != MapLayout.PLAIN)
              .map(IcebergViews::shownAs)
              .collect(Collectors.toSet());
      columns.removeIf(column -> shredded.contains(column.name()));
      addHotKeys(table.asStruct(), type, "", columns);
    }
    return new Schema(columns);
  }

  private static StructType whole(StructType stored, Struct type) {
    return StructType.of(
        type.fields().stream()
            .map(
                field -> {
                  NestedField column = stored.field(field.column());
                  return NestedField.optional(
                      column.fieldId(),
                      IcebergViews.shownAs(field),
                      whole(column.type(), field.type()));
                })
            .toList());
  }

  private static org.apache.iceberg.types.Type whole(
      org.apache.iceberg.types.Type stored, Type type) {
    if (type instanceof Struct struct) return whole(stored.asStructType(), struct);
    return type instanceof ListOf list
        ? ListType.ofOptional(
            stored.asListType().elementId(),
            whole(stored.asListType().elementType(), list.element()))
        : stored;
  }

  private static void addHotKeys(
      StructType stored, Struct type, String prefix, List<NestedField> columns) {
    for (Field field : type.fields()) {
      if (field.type() instanceof Struct inner)
        addHotKeys(
            stored.field(field.column()).type().asStructType(),
            inner,
            prefix + field.column() + "__",
            columns);
      for (Sidecar sidecar : field.sidecars()) {
        String name = prefix + IcebergViews.shownAs(sidecar);
        if (columns.stream().noneMatch(column -> column.name().equals(name)))
          columns.add(NestedField.from(stored.field(sidecar.column())).withName(name).build());
      }
    }
  }
}
