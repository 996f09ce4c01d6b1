package io.winnow.lake.iceberg.schema;

import io.winnow.format.schema.Field;
import io.winnow.format.schema.ListOf;
import io.winnow.format.schema.MapOf;
import io.winnow.format.schema.Struct;
import io.winnow.format.schema.Types;
import io.winnow.lake.metadata.FieldIds;
import io.winnow.lake.metadata.IcebergLink;
import io.winnow.lake.metadata.TableSchema;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.iceberg.PartitionField;
import org.apache.iceberg.Schema;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.iceberg.types.Types.StructType;
import org.apache.iceberg.types.Types.TimestampNanoType;
import org.apache.iceberg.types.Types.UnknownType;
import org.jspecify.annotations.Nullable;

/**
 * A column whose type records must take, or the table itself.
 *
 * @param field with the type of the whole map, if it is a nested one
 * @param names those of the fields that go to it. The first is the one that Winnow's files give it.
 * @param stored what Winnow's files have had for it, if anything
 * @param children those of a struct's members whose types count; a list's element; or a map's key
 *     and value
 * @param staysRequired whether it is required even where the schema may change
 */
public record TableColumn(
    NestedField field,
    List<String> names,
    io.winnow.format.schema.@Nullable Type stored,
    List<TableColumn> children,
    boolean staysRequired,
    boolean partitions) {
  /** A table that is yet to be made. */
  public static final TableColumn NONE = root(StructType.of(), Struct.EMPTY, List.of());

  private static TableColumn root(StructType type, Struct stored, List<TableColumn> children) {
    return new TableColumn(
        NestedField.required(0, "", type), List.of(), stored, children, true, false);
  }

  public Type type() {
    return field.type();
  }

  /**
   * The type of records that would need no conversion, as far as it is made of structs, lists and
   * primitives.
   */
  public io.winnow.format.schema.Type asRecords() {
    if (type().isPrimitiveType()) return IcebergTypes.scalar(type().asPrimitiveType());
    if (type().isListType()) return new ListOf(children.get(0).asRecords(), true);
    return Struct.EMPTY.with(
        children.stream()
            .map(child -> new Field(child.names.get(0), child.asRecords(), true))
            .toList());
  }

  /**
   * In a table that Winnow made, only the columns count that records alone could not have brought
   * about.
   */
  public static TableColumn of(TableMetadata table, TableSchema stored, boolean isWinnows) {
    IcebergLink link = stored.iceberg();
    FieldIds ids = link != null && link.uuid().equals(table.uuid()) ? link.ids() : FieldIds.NONE;
    StructType type = table.schema().asStruct();
    List<TableColumn> columns =
        new Finder(table).members(type, stored.type(), ids, NameMappings.of(table));
    return root(
        type,
        stored.type(),
        isWinnows
            ? columns.stream().filter(column -> isEnginesWork(column.field)).toList()
            : columns);
  }

  private static boolean isEnginesWork(NestedField field) {
    Type type = field.type();
    return field.isRequired()
        || field.writeDefault() != null
        || field.initialDefault() != null
        || type.isVariantType()
        || type instanceof TimestampNanoType
        || IcebergTypes.hasOtherKeys(type)
        || (type.isNestedType()
            && type.asNestedType().fields().stream()
                .skip(type.isMapType() ? 1 : 0)
                .anyMatch(TableColumn::isEnginesWork));
  }

  /** The ids of the identifier columns, of the structs around them, and of maps' keys. */
  static Set<Integer> alwaysRequired(Schema schema) {
    Set<Integer> ids = new HashSet<>();
    Map<Integer, Integer> parents = TypeUtil.indexParents(schema.asStruct());
    for (int identifier : schema.identifierFieldIds())
      for (Integer id = identifier; id != null; id = parents.get(id)) ids.add(id);
    for (NestedField field : TypeUtil.indexById(schema.asStruct()).values())
      if (field.type().isMapType()) ids.add(field.type().asMapType().keyId());
    return ids;
  }

  private static final class Finder {
    private final Set<Integer> required;
    private final Set<Integer> partitionSources;

    Finder(TableMetadata table) {
      required = alwaysRequired(table.schema());
      partitionSources =
          table.spec().fields().stream().map(PartitionField::sourceId).collect(Collectors.toSet());
    }

    List<TableColumn> members(
        StructType type, @Nullable Struct stored, FieldIds ids, FieldIds mapping) {
      Map<Integer, Field> fields = new HashMap<>();
      Set<String> bound = new HashSet<>();
      Set<Integer> winnows = new HashSet<>();
      for (Field field : stored == null ? List.<Field>of() : stored.fields()) {
        int id = ids.child(field.column()).id();
        if (type.field(id) == null || fields.containsKey(id)) continue;
        // These hold what fitted no other column, or stand in for a type that is not known yet.
        boolean isMakeshift =
            Field.isExtra(field.name())
                || field.name().equals(Field.WHOLE)
                || field.type().tag().matches("(.*_)?(null|json)");
        if (isMakeshift || !bound.add(field.name())) winnows.add(id);
        else fields.put(id, field);
      }
      List<TableColumn> columns = new ArrayList<>();
      for (NestedField column : type.fields()) {
        Field field = fields.get(column.fieldId());
        if (Evolution.isSidecar(column)
            || column.type() instanceof UnknownType
            || (field == null && winnows.contains(column.fieldId()))) continue;
        Set<String> names = new LinkedHashSet<>();
        if (field != null) names.add(field.name());
        if (field == null || !bound.contains(column.name())) names.add(column.name());
        FieldIds mapped = FieldIds.NONE;
        for (Map.Entry<String, FieldIds> alias : mapping.children().entrySet()) {
          if (alias.getValue().id() != column.fieldId()) continue;
          mapped = alias.getValue();
          if (type.field(alias.getKey()) == null && !bound.contains(alias.getKey()))
            names.add(alias.getKey());
        }
        FieldIds own = field == null ? FieldIds.NONE : ids.child(field.column());
        NestedField residual = IcebergTypes.residualOf(column.type());
        columns.add(
            column(
                residual == null
                    ? column
                    : NestedField.from(column).ofType(residual.type()).build(),
                List.copyOf(names),
                field == null ? null : field.type(),
                residual == null ? own : own.child(Field.RESIDUAL),
                mapped));
      }
      return columns;
    }

    private TableColumn column(
        NestedField column,
        List<String> names,
        io.winnow.format.schema.@Nullable Type stored,
        FieldIds ids,
        FieldIds mapping) {
      Type type = column.type();
      List<TableColumn> children = List.of();
      if (type.isStructType() || IcebergTypes.hasOtherKeys(type))
        children =
            members(
                IcebergTypes.inner(type),
                stored == null ? null : Types.inner(stored),
                ids,
                mapping);
      else if (type.isNestedType()) {
        var item =
            stored instanceof ListOf list
                ? list.element()
                : stored instanceof MapOf map ? map.value() : null;
        children =
            type.asNestedType().fields().stream()
                .map(
                    part ->
                        column(
                            part,
                            List.of(part.name()),
                            item,
                            ids.child(part.name()),
                            mapping.child(part.name())))
                .toList();
      }
      return new TableColumn(
          column,
          names,
          stored,
          children,
          required.contains(column.fieldId()),
          partitionSources.contains(column.fieldId()));
    }
  }
}
