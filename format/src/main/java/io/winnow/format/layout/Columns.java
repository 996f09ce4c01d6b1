package io.winnow.format.layout;

import io.winnow.format.schema.Scalar;
import java.util.UUID;
import org.apache.parquet.format.ConvertedType;
import org.apache.parquet.format.DateType;
import org.apache.parquet.format.DecimalType;
import org.apache.parquet.format.EnumType;
import org.apache.parquet.format.LogicalType;
import org.apache.parquet.format.MicroSeconds;
import org.apache.parquet.format.MilliSeconds;
import org.apache.parquet.format.NanoSeconds;
import org.apache.parquet.format.SchemaElement;
import org.apache.parquet.format.StringType;
import org.apache.parquet.format.TimeType;
import org.apache.parquet.format.TimeUnit;
import org.apache.parquet.format.TimestampType;
import org.apache.parquet.format.Type;
import org.apache.parquet.format.UUIDType;

/** The Parquet type and annotation of each scalar. */
public final class Columns {
  private Columns() {}

  public static boolean isBinary(Scalar scalar) {
    return physical(scalar) == Type.BYTE_ARRAY || physical(scalar) == Type.FIXED_LEN_BYTE_ARRAY;
  }

  private static Type physical(Scalar scalar) {
    return switch (scalar.kind()) {
      case BOOLEAN, NULL -> Type.BOOLEAN;
      case INT, DATE, TIME_MILLIS -> Type.INT32;
      case LONG,
          TIME_MICROS,
          TIMESTAMP_MILLIS,
          TIMESTAMP_MICROS,
          TIMESTAMP_NANOS,
          LOCAL_TIMESTAMP_MILLIS,
          LOCAL_TIMESTAMP_MICROS,
          LOCAL_TIMESTAMP_NANOS ->
          Type.INT64;
      case FLOAT -> Type.FLOAT;
      case DOUBLE -> Type.DOUBLE;
      case FIXED, UUID, DECIMAL -> scalar.size() > 0 ? Type.FIXED_LEN_BYTE_ARRAY : Type.BYTE_ARRAY;
      case STRING, BYTES, ENUM, ANNOTATED_ENUM, DECIMAL_TEXT, UUID_TEXT, JSON, RECURSIVE ->
          Type.BYTE_ARRAY;
    };
  }

  public static SchemaElement element(Scalar scalar) {
    SchemaElement column = new SchemaElement().setType(physical(scalar));
    if (scalar.size() > 0) column.setType_length(scalar.size());
    TimeUnit millis = TimeUnit.MILLIS(new MilliSeconds());
    TimeUnit micros = TimeUnit.MICROS(new MicroSeconds());
    TimeUnit nanos = TimeUnit.NANOS(new NanoSeconds());
    return switch (scalar.kind()) {
      // JSON is annotated as a string too, which every engine reads.
      case STRING, ENUM, DECIMAL_TEXT, UUID_TEXT, JSON, RECURSIVE ->
          column
              .setConverted_type(ConvertedType.UTF8)
              .setLogicalType(LogicalType.STRING(new StringType()));
      case ANNOTATED_ENUM ->
          column
              .setConverted_type(ConvertedType.ENUM)
              .setLogicalType(LogicalType.ENUM(new EnumType()));
      case DECIMAL ->
          column
              .setConverted_type(ConvertedType.DECIMAL)
              .setPrecision(scalar.precision())
              .setScale(scalar.scale())
              .setLogicalType(
                  LogicalType.DECIMAL(new DecimalType(scalar.scale(), scalar.precision())));
      case UUID -> column.setLogicalType(LogicalType.UUID(new UUIDType()));
      case DATE ->
          column
              .setConverted_type(ConvertedType.DATE)
              .setLogicalType(LogicalType.DATE(new DateType()));
      case TIME_MILLIS ->
          column
              .setConverted_type(ConvertedType.TIME_MILLIS)
              .setLogicalType(LogicalType.TIME(new TimeType(true, millis)));
      case TIME_MICROS ->
          column
              .setConverted_type(ConvertedType.TIME_MICROS)
              .setLogicalType(LogicalType.TIME(new TimeType(true, micros)));
      case TIMESTAMP_MILLIS ->
          timestamp(column, true, millis).setConverted_type(ConvertedType.TIMESTAMP_MILLIS);
      case TIMESTAMP_MICROS ->
          timestamp(column, true, micros).setConverted_type(ConvertedType.TIMESTAMP_MICROS);
      case TIMESTAMP_NANOS -> timestamp(column, true, nanos);
      case LOCAL_TIMESTAMP_MILLIS ->
          timestamp(column, false, millis).setConverted_type(ConvertedType.TIMESTAMP_MILLIS);
      case LOCAL_TIMESTAMP_MICROS ->
          timestamp(column, false, micros).setConverted_type(ConvertedType.TIMESTAMP_MICROS);
      case LOCAL_TIMESTAMP_NANOS -> timestamp(column, false, nanos);
      case NULL, BOOLEAN, INT, LONG, FLOAT, DOUBLE, BYTES, FIXED -> column;
    };
  }

  private static SchemaElement timestamp(SchemaElement column, boolean utc, TimeUnit unit) {
    return column.setLogicalType(LogicalType.TIMESTAMP(new TimestampType(utc, unit)));
  }
}
