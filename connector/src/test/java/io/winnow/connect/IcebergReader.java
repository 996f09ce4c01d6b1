package io.winnow.connect;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.time.OffsetDateTime;
import java.time.temporal.Temporal;
import java.util.ArrayList;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.IntStream;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.Strings;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.InternalRecordWrapper;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.data.parquet.GenericParquetReaders;
import org.apache.iceberg.expressions.Evaluator;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.mapping.NameMappingParser;
import org.apache.iceberg.parquet.Parquet;
import org.apache.iceberg.util.ByteBuffers;
import org.apache.iceberg.variants.Variant;
import org.apache.iceberg.variants.VariantArray;
import org.apache.iceberg.variants.VariantObject;
import org.apache.iceberg.variants.VariantPrimitive;

/** Reads a table with Iceberg's own Java reader, as maps, lists and scalars. */
public final class IcebergReader {
  private IcebergReader() {}

  public static List<Object> rows(Table table) {
    return rows(table, Expressions.alwaysTrue());
  }

  public static List<Object> rows(Table table, Expression filter) {
    List<Object> rows = new ArrayList<>();
    String mapping = table.properties().get(TableProperties.DEFAULT_NAME_MAPPING);
    try (CloseableIterable<Record> records =
        mapping == null
            ? IcebergGenerics.read(table).where(filter).build()
            : mapped(table, filter, mapping)) {
      // Where a file has deletes, the reader adds each row's position.
      records.forEach(
          record -> {
            Map<?, ?> row = (Map<?, ?>) plain(record);
            row.remove("_pos");
            rows.add(row);
          });
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return rows;
  }

  /**
   * IcebergGenerics takes no notice of a name mapping, so this gives it to the same file reader.
   */
  private static CloseableIterable<Record> mapped(Table table, Expression filter, String mapping) {
    Evaluator matching = new Evaluator(table.schema().asStruct(), filter);
    return CloseableIterable.filter(
        CloseableIterable.concat(
            CloseableIterable.transform(
                table.newScan().filter(filter).planFiles(),
                task ->
                    Parquet.read(table.io().newInputFile(task.file()))
                        .project(table.schema())
                        .filter(filter)
                        .withNameMapping(NameMappingParser.fromJson(mapping))
                        .createReaderFunc(
                            file -> GenericParquetReaders.buildReader(table.schema(), file))
                        .<Record>build())),
        record -> matching.eval(new InternalRecordWrapper(table.schema().asStruct()).wrap(record)));
  }

  public static List<Object> column(Table table, String name) {
    return rows(table).stream().<Object>map(row -> ((Map<?, ?>) row).get(name)).toList();
  }

  /**
   * Rows of the copy layout without their sidecars, and of the nested one with whole maps, at any
   * depth.
   */
  public static Object withoutSidecars(Object value) {
    if (value instanceof List<?> list)
      return list.stream().map(IcebergReader::withoutSidecars).toList();
    if (!(value instanceof Map<?, ?> map)) return value;
    Map<Object, Object> kept = new LinkedHashMap<>();
    if (map.get("__residual") instanceof Map<?, ?> residual) {
      residual.forEach((key, item) -> kept.put(key, withoutSidecars(item)));
      map.forEach(
          (key, item) -> {
            if (item != null && !key.equals("__residual"))
              kept.put(Strings.CS.removeEnd(key.toString(), "__partial"), withoutSidecars(item));
          });
      return kept;
    }
    map.forEach(
        (key, item) -> {
          String name = key.toString();
          if (!name.contains("__") || !map.containsKey(StringUtils.substringBefore(name, "__")))
            kept.put(key, withoutSidecars(item));
        });
    return kept;
  }

  private static Object plain(Object value) {
    Map<Object, Object> object = new LinkedHashMap<>();
    if (value instanceof Record record) {
      for (int i = 0; i < record.size(); i++)
        object.put(record.struct().fields().get(i).name(), plain(record.get(i)));
      return object;
    }
    if (value instanceof Map<?, ?> map) {
      map.forEach((key, item) -> object.put(key, plain(item)));
      return object;
    }
    if (value instanceof List<?> list) return list.stream().map(IcebergReader::plain).toList();
    if (value instanceof Variant variant) return plain(variant.value());
    if (value instanceof VariantObject fields) {
      fields.fieldNames().forEach(name -> object.put(name, plain(fields.get(name))));
      return object;
    }
    if (value instanceof VariantArray items)
      return IntStream.range(0, items.numElements()).mapToObj(i -> plain(items.get(i))).toList();
    if (value instanceof VariantPrimitive<?> scalar) return plain(scalar.get());
    if (value instanceof ByteBuffer bytes) return plain(ByteBuffers.toByteArray(bytes));
    if (value instanceof byte[] bytes) return Base64.getEncoder().encodeToString(bytes);
    if (value instanceof OffsetDateTime time) return time.toInstant().toString();
    if (value instanceof Temporal || value instanceof UUID) return value.toString();
    return value instanceof Integer number ? (Object) number.longValue() : value;
  }
}
