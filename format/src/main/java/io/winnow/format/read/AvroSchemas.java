package io.winnow.format.read;

import static java.util.stream.Collectors.joining;

import io.winnow.format.schema.AvroNames;
import io.winnow.format.schema.AvroScalars;
import io.winnow.format.schema.Field;
import io.winnow.format.schema.ListOf;
import io.winnow.format.schema.MapOf;
import io.winnow.format.schema.Scalar;
import io.winnow.format.schema.Struct;
import io.winnow.format.schema.Type;
import io.winnow.format.schema.Types;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.avro.Schema;

/** The Avro schema under which records of a logical schema are handed out. */
public final class AvroSchemas {
  /** Marks a record that was inferred from JSON. */
  static final String INFERRED = "winnow.inferred";

  private final Map<Struct, Schema> records = new HashMap<>();
  private final Set<String> names = new HashSet<>();

  private AvroSchemas() {}

  public static Schema of(Struct root) {
    AvroSchemas schemas = new AvroSchemas();
    // Enums, fixed and recursive types bring their own names, which records must not take.
    Types.visit(root, path -> schemas.reserve(Types.last(path).type()));
    return schemas.record(root);
  }

  private void reserve(Type type) {
    if (type instanceof ListOf list) reserve(list.element());
    else if (type instanceof MapOf map) reserve(map.value());
    else if (type instanceof Scalar scalar && !scalar.avro().isEmpty())
      reserve(AvroScalars.toAvro(scalar));
  }

  private void reserve(Schema schema) {
    switch (schema.getType()) {
      case ARRAY -> reserve(schema.getElementType());
      case MAP -> reserve(schema.getValueType());
      case UNION -> schema.getTypes().forEach(this::reserve);
      default -> {
        if (names.add(schema.getName()) && schema.getType() == Schema.Type.RECORD)
          schema.getFields().forEach(f -> reserve(f.schema()));
      }
    }
  }

  private Schema schema(Type type, boolean optional) {
    Schema schema;
    if (type instanceof Scalar scalar) schema = AvroScalars.toAvro(scalar);
    else if (type instanceof ListOf list)
      schema = Schema.createArray(schema(list.element(), list.optional()));
    else if (type instanceof MapOf map)
      schema = Schema.createMap(schema(map.value(), map.optional()));
    else
      schema =
          isUnion((Struct) type)
              ? Schema.createUnion(
                  ((Struct) type).fields().stream().map(f -> schema(f.type(), false)).toList())
              : record((Struct) type);
    if (!optional || schema.isNullable()) return schema;
    return Schema.createUnion(
        Stream.concat(
                Stream.of(Schema.create(Schema.Type.NULL)),
                schema.isUnion() ? schema.getTypes().stream() : Stream.of(schema))
            .toList());
  }

  /** Merging can give a union two members that Avro cannot tell apart; it is then a record. */
  static boolean isUnion(Struct struct) {
    Set<String> seen = new HashSet<>();
    return struct.union()
        && struct.fields().size() > 1
        && struct.fields().stream()
            .map(Field::type)
            .allMatch(
                t ->
                    t instanceof Struct s
                        ? !s.union() && seen.add("record " + s.name())
                        : seen.add(
                            t instanceof Scalar s
                                ? AvroScalars.toAvro(s).getFullName()
                                : t.getClass().getName()));
  }

  private Schema record(Struct struct) {
    Schema known = records.get(struct);
    if (known != null) return known;
    int dot = struct.name().lastIndexOf('.');
    String space =
        dot < 0
            ? null
            : Arrays.stream(struct.name().substring(0, dot).split("\\.", -1))
                .map(part -> AvroNames.unique(part, new HashSet<>()))
                .collect(joining("."));
    String name = struct.name().substring(dot + 1);
    Schema record =
        Schema.createRecord(
            AvroNames.unique(
                Stream.of(Schema.Type.values()).anyMatch(t -> t.getName().equals(name))
                    ? name + "_"
                    : name,
                names),
            null,
            space,
            false);
    Set<String> taken = new HashSet<>();
    record.setFields(
        struct.fields().stream()
            .map(
                f ->
                    AvroNames.field(
                        f.name(),
                        taken.contains(f.label()) ? f.column() : f.label(),
                        schema(f.type(), f.optional()),
                        null,
                        taken))
            .toList());
    if (struct.name().equals(Struct.INFERRED)) record.addProp(INFERRED, "true");
    records.put(struct, record);
    return record;
  }
}
