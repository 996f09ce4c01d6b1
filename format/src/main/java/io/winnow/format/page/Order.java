package io.winnow.format.page;

import java.math.BigInteger;
import java.util.Arrays;
import org.apache.parquet.format.ConvertedType;
import org.apache.parquet.format.LogicalType;
import org.apache.parquet.format.SchemaElement;

/** How a column's values sort, by Parquet's type-defined order, on their plain bytes. */
public enum Order {
  SIGNED,
  UNSIGNED,
  FLOATING,
  BYTES,
  DECIMAL,
  NONE;

  public static Order of(SchemaElement column) {
    LogicalType logical = column.logicalType;
    return switch (column.type) {
      case BOOLEAN -> BYTES;
      case FLOAT, DOUBLE -> FLOATING;
      case INT96 -> NONE;
      case INT32, INT64 ->
          column.isSetConverted_type() && column.converted_type.name().startsWith("UINT")
              ? UNSIGNED
              : SIGNED;
      case BYTE_ARRAY, FIXED_LEN_BYTE_ARRAY ->
          column.converted_type == ConvertedType.DECIMAL
              ? DECIMAL
              : column.converted_type == ConvertedType.INTERVAL
                      || (logical != null
                          && (logical.isSetFLOAT16()
                              || logical.isSetGEOMETRY()
                              || logical.isSetGEOGRAPHY()))
                  ? NONE
                  : BYTES;
    };
  }

  public int compare(byte[] a, byte[] b) {
    return switch (this) {
      case SIGNED -> Long.compare(integer(a), integer(b));
      case UNSIGNED -> Long.compareUnsigned(integer(a), integer(b));
      case FLOATING -> Double.compare(floating(a), floating(b));
      case DECIMAL -> new BigInteger(a).compareTo(new BigInteger(b));
      case BYTES, NONE -> Arrays.compareUnsigned(a, b);
    };
  }

  public static long integer(byte[] plain) {
    return plain.length == 1
        ? plain[0]
        : plain.length == 4 ? Bytes.intAt(plain, 0) : Bytes.longAt(plain, 0);
  }

  public static double floating(byte[] plain) {
    return plain.length == 4
        ? Float.intBitsToFloat(Bytes.intAt(plain, 0))
        : Double.longBitsToDouble(Bytes.longAt(plain, 0));
  }
}
