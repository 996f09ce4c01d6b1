package io.winnow.format.layout;

import io.winnow.format.BadRecordException;
import io.winnow.format.page.Node;
import io.winnow.format.page.Numbers;
import io.winnow.format.page.Values;
import io.winnow.format.schema.AvroScalars;
import io.winnow.format.schema.Scalar;
import java.util.List;
import org.apache.parquet.format.ConvertedType;
import org.apache.parquet.format.LogicalType;
import org.apache.parquet.format.MicroSeconds;
import org.apache.parquet.format.SchemaElement;
import org.apache.parquet.format.TimeType;
import org.apache.parquet.format.TimeUnit;
import org.apache.parquet.format.TimestampType;
import org.apache.parquet.format.Type;

/**
 * Columns as Iceberg's readers need them. Those compare a filter with a chunk's bounds as if all
 * times were microseconds, and fail on decimals of over 38 digits. Spark opens no table with a time
 * of day, so that is a plain number.
 */
public final class IcebergColumns {
  /** The most milliseconds that a long can hold as microseconds. */
  public static final long MAX_MILLIS = Long.MAX_VALUE / 1000;

  private enum Unit {
    MILLIS,
    MICROS,
    NANOS
  }

  private IcebergColumns() {}

  public static Node of(Node node) {
    return node.isLeaf()
        ? new Node(node.id(), of(node.element()), List.of())
        : node.with(node.children().stream().map(IcebergColumns::of).toList());
  }

  private static SchemaElement of(SchemaElement column) {
    LogicalType logical = column.logicalType;
    String converted = String.valueOf(column.converted_type);
    if (converted.startsWith("TIME_") || (logical != null && logical.isSetTIME()))
      return bare(column).setType(Type.INT64);
    if (column.precision > AvroScalars.MAX_PRECISION) return bare(column);
    return unit(column) == Unit.MICROS
        ? column
        : asTimestamp(column, logical == null || logical.getTIMESTAMP().isAdjustedToUTC);
  }

  private static SchemaElement bare(SchemaElement column) {
    SchemaElement copy = column.deepCopy();
    copy.unsetLogicalType();
    copy.unsetConverted_type();
    copy.unsetPrecision();
    copy.unsetScale();
    return copy;
  }

  public static SchemaElement asTimestamp(SchemaElement column, boolean utc) {
    SchemaElement copy =
        bare(column)
            .setLogicalType(
                LogicalType.TIMESTAMP(new TimestampType(utc, TimeUnit.MICROS(new MicroSeconds()))));
    return utc ? copy.setConverted_type(ConvertedType.TIMESTAMP_MICROS) : copy;
  }

  public static SchemaElement asTime(SchemaElement column) {
    return bare(column)
        .setLogicalType(LogicalType.TIME(new TimeType(false, TimeUnit.MICROS(new MicroSeconds()))));
  }

  /** A column that is no time counts as microseconds, since it needs no conversion. */
  private static Unit unit(SchemaElement column) {
    LogicalType logical = column.logicalType;
    if (logical != null && logical.isSetTIMESTAMP())
      return Unit.valueOf(logical.getTIMESTAMP().unit.getSetField().name());
    if (logical != null && logical.isSetTIME())
      return Unit.valueOf(logical.getTIME().unit.getSetField().name());
    return column.converted_type == ConvertedType.TIME_MILLIS
            || column.converted_type == ConvertedType.TIMESTAMP_MILLIS
        ? Unit.MILLIS
        : Unit.MICROS;
  }

  public static boolean sameUnit(SchemaElement one, SchemaElement other) {
    return unit(one) == unit(other);
  }

  /** Turns a column's values into microseconds, from an index on. Nanoseconds are rounded down. */
  public static void convert(SchemaElement column, Values values, int from) {
    Unit unit = unit(column);
    if (unit != Unit.MICROS)
      ((Numbers) values)
          .replace(
              from,
              value ->
                  unit == Unit.MILLIS
                      ? Math.multiplyExact(value, 1000)
                      : Math.floorDiv(value, 1000));
  }

  /** A stored number in the unit of its logical type. */
  public static long restore(Scalar.Kind kind, SchemaElement column, long value) {
    return switch (kind) {
      case TIME_MILLIS, TIMESTAMP_MILLIS, LOCAL_TIMESTAMP_MILLIS ->
          unit(column) == Unit.MICROS ? Math.floorDiv(value, 1000) : value;
      case TIMESTAMP_NANOS, LOCAL_TIMESTAMP_NANOS ->
          unit(column) == Unit.MICROS ? Math.max(value, Long.MIN_VALUE / 1000) * 1000 : value;
      default -> value;
    };
  }

  /** Refuses a time that microseconds cannot hold. */
  public static long checkMillis(long millis) {
    if (millis > MAX_MILLIS || millis < -MAX_MILLIS)
      throw new BadRecordException(
          millis + " milliseconds is past the times that an Iceberg table can hold");
    return millis;
  }
}
