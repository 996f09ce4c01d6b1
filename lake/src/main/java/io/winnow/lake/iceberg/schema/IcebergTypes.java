package io.winnow.lake.iceberg.schema;

import io.winnow.format.infer.ScalarHint;
import io.winnow.format.infer.TypeHints;
import io.winnow.format.schema.AvroScalars;
import io.winnow.format.schema.Field;
import io.winnow.format.schema.Scalar;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.function.Function;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Type.PrimitiveType;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.types.Types.BinaryType;
import org.apache.iceberg.types.Types.BooleanType;
import org.apache.iceberg.types.Types.DateType;
import org.apache.iceberg.types.Types.DecimalType;
import org.apache.iceberg.types.Types.DoubleType;
import org.apache.iceberg.types.Types.FixedType;
import org.apache.iceberg.types.Types.FloatType;
import org.apache.iceberg.types.Types.IntegerType;
import org.apache.iceberg.types.Types.LongType;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.iceberg.types.Types.StringType;
import org.apache.iceberg.types.Types.StructType;
import org.apache.iceberg.types.Types.TimeType;
import org.apache.iceberg.types.Types.TimestampType;
import org.apache.iceberg.types.Types.UUIDType;
import org.jspecify.annotations.Nullable;

/** Winnow's scalars as Iceberg's primitive types, and back. */
public final class IcebergTypes {
  private IcebergTypes() {}

  public static PrimitiveType of(Scalar scalar) {
    return switch (scalar.kind()) {
      case NULL, BOOLEAN -> BooleanType.get();
      case INT -> IntegerType.get();
      case LONG, TIME_MILLIS, TIME_MICROS -> LongType.get();
      case FLOAT -> FloatType.get();
      case DOUBLE -> DoubleType.get();
      case STRING, ENUM, ANNOTATED_ENUM, DECIMAL_TEXT, UUID_TEXT, JSON, RECURSIVE ->
          StringType.get();
      case BYTES -> BinaryType.get();
      case FIXED -> FixedType.ofLength(scalar.size());
      case DECIMAL ->
          scalar.precision() > AvroScalars.MAX_PRECISION
              ? BinaryType.get()
              : DecimalType.of(scalar.precision(), scalar.scale());
      case UUID -> UUIDType.get();
      case DATE -> DateType.get();
      case TIMESTAMP_MILLIS, TIMESTAMP_MICROS, TIMESTAMP_NANOS -> TimestampType.withZone();
      case LOCAL_TIMESTAMP_MILLIS, LOCAL_TIMESTAMP_MICROS, LOCAL_TIMESTAMP_NANOS ->
          TimestampType.withoutZone();
    };
  }

  /** Whether a column of a table can show the values as they are stored. */
  static boolean holds(PrimitiveType column, Scalar scalar) {
    PrimitiveType stored = of(scalar);
    return TypeUtil.isPromotionAllowed(stored, column)
        || (column instanceof TimestampType && stored instanceof TimestampType)
        || (column instanceof TimeType
            && (scalar.kind() == Scalar.Kind.TIME_MILLIS
                || scalar.kind() == Scalar.Kind.TIME_MICROS));
  }

  public static Scalar scalar(PrimitiveType type) {
    if (type instanceof DecimalType decimal)
      return new Scalar(Scalar.Kind.DECIMAL, 0, decimal.precision(), decimal.scale(), "");
    return Scalar.of(
        switch (type.typeId()) {
          case BOOLEAN -> Scalar.Kind.BOOLEAN;
          case INTEGER -> Scalar.Kind.INT;
          case LONG -> Scalar.Kind.LONG;
          case FLOAT -> Scalar.Kind.FLOAT;
          case DOUBLE -> Scalar.Kind.DOUBLE;
          case DATE -> Scalar.Kind.DATE;
          case TIME -> Scalar.Kind.TIME_MICROS;
          case TIMESTAMP ->
              ((TimestampType) type).shouldAdjustToUTC()
                  ? Scalar.Kind.TIMESTAMP_MICROS
                  : Scalar.Kind.LOCAL_TIMESTAMP_MICROS;
          case STRING -> Scalar.Kind.STRING;
          case UUID -> Scalar.Kind.UUID;
          default -> Scalar.Kind.BYTES;
        });
  }

  /**
   * The types that JSON must be given to fit a table's columns.
   *
   * @param fields the names of the fields that go to a column
   */
  static TypeHints hints(Type type, Function<NestedField, Set<String>> fields) {
    NestedField residual = residualOf(type);
    if (residual != null) return hints(residual.type(), fields);
    if (type.isStructType()) {
      Map<String, TypeHints> children = new LinkedHashMap<>();
      for (NestedField field : type.asStructType().fields())
        fields.apply(field).forEach(name -> children.put(name, hints(field.type(), fields)));
      return new TypeHints(TypeHints.Shape.OBJECT, null, children, false);
    }
    if (type.isListType())
      return new TypeHints(
          TypeHints.Shape.LIST,
          null,
          Map.of(TypeHints.ANY, hints(type.asListType().elementType(), fields)),
          false);
    if (type.isMapType())
      return new TypeHints(
          TypeHints.Shape.MAP,
          null,
          Map.of(TypeHints.ANY, hints(type.asMapType().valueType(), fields)),
          false);
    String name =
        switch (type.typeId()) {
          case INTEGER, LONG -> "long";
          case FLOAT, DOUBLE -> "double";
          case TIMESTAMP -> "timestamp";
          case BOOLEAN, DATE, STRING, DECIMAL -> type.toString().replace(" ", "");
          default -> null;
        };
    return name == null
        ? TypeHints.NONE
        : TypeHints.of(ScalarHint.parse(name).with(ScalarHint.Excess.REFUSED));
  }

  /** Null unless the type is that of a nested map. */
  static @Nullable NestedField residualOf(Type type) {
    NestedField residual = type.isStructType() ? type.asStructType().field(Field.RESIDUAL) : null;
    return residual != null && residual.type().isMapType() ? residual : null;
  }

  /** The struct that a type is, or holds through lists and maps. */
  static StructType inner(Type type) {
    if (type.isListType()) return inner(type.asListType().elementType());
    if (type.isMapType()) return inner(type.asMapType().valueType());
    return type.isStructType() ? type.asStructType() : StructType.of();
  }
}
