package io.winnow.connect.sink;

import static java.util.stream.Collectors.joining;

import io.winnow.connect.config.SinkSettings;
import io.winnow.connect.input.Lookups;
import io.winnow.connect.input.LruCache;
import io.winnow.connect.input.NotReadyException;
import io.winnow.connect.input.Rows;
import io.winnow.connect.metrics.PauseCause;
import io.winnow.connect.partition.Folders;
import io.winnow.connect.partition.Segments;
import io.winnow.connect.partition.TableRouter;
import io.winnow.format.BadRecordException;
import io.winnow.format.infer.TypeHints;
import io.winnow.format.input.Input;
import io.winnow.format.input.Row;
import io.winnow.format.json.JsonFormat;
import io.winnow.format.mask.Mask;
import io.winnow.lake.iceberg.catalog.IcebergException;
import io.winnow.lake.iceberg.catalog.IcebergSettings;
import io.winnow.lake.iceberg.write.IcebergTarget;
import io.winnow.lake.iceberg.write.TableCreation;
import io.winnow.lake.iceberg.write.TableShape;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executor;
import java.util.function.Function;
import java.util.function.LongSupplier;
import java.util.stream.IntStream;

/** Gives rows their Iceberg tables, and their partitions and types there. */
final class IcebergPlacer implements RowPlacer {
  private final Tables tables;
  private final TableRouter router;
  private final Lookups<Map.Entry<String, IcebergTarget>, TableShape> opening;
  private final boolean keepsFolders;
  private final boolean typesJson;
  private final boolean ignoresCase;

  /** The shapes of tables that are yet to be made, with the types that rows have shown. */
  private final Map<String, TableShape> planned = new LruCache<>(1000);

  private final Map<TableShape.Slot, String> paths = new LruCache<>(1000);
  private final Map<String, Map.Entry<TypeHints, JsonFormat>> formats = new LruCache<>(1000);

  IcebergPlacer(
      SinkSettings settings,
      IcebergSettings iceberg,
      Tables tables,
      Executor background,
      LongSupplier clock) {
    this.tables = tables;
    router = new TableRouter(iceberg);
    keepsFolders = Folders.CLASS.isSet(settings.raw);
    typesJson = settings.input.types.isEmpty();
    ignoresCase = IcebergSettings.IGNORE_CASE.get(settings.raw);
    opening =
        new Lookups<>(
            table ->
                table
                    .getValue()
                    .open()
                    .orElseThrow(
                        () -> {
                          IcebergException missing =
                              TableCreation.missing(tables.nameOf(table.getKey()));
                          return iceberg.dynamic
                              ? new BadRecordException(String.valueOf(missing.getMessage()))
                              : missing;
                        }),
            background,
            clock);
  }

  @Override
  public void place(Rows.Decoded decoded, Row row, Folders.Place place, List<PlacedRow> placed) {
    for (String table : router.tables(decoded.record().topic(), row)) {
      IcebergTarget target = tables.of(table).iceberg();
      TableShape shape = target.shape();
      if (shape == null) shape = open(table, target);
      if (shape.specId() < 0 && !shape.terms().isEmpty()) {
        shape = planned.getOrDefault(table, shape).typedBy(row);
        planned.put(table, shape);
      }
      Row typed =
          typesJson && row.isSchemaless() && !shape.hints().isEmpty()
              ? retyped(table, shape.hints(), row)
              : row;
      TableShape.Slot slot = shape.slotOf(typed);
      String path = path(shape, slot);
      placed.add(
          new PlacedRow(
              decoded.record(),
              typed,
              place,
              List.of(),
              table,
              !keepsFolders || place.folder().isEmpty()
                  ? path
                  : path.isEmpty() ? place.folder() : path + "/" + place.folder(),
              slot));
    }
  }

  private TableShape open(String table, IcebergTarget target) {
    try {
      return opening.get(Map.entry(table, target));
    } catch (NotReadyException e) {
      throw e.because(PauseCause.CATALOG);
    }
  }

  private String path(TableShape shape, TableShape.Slot slot) {
    if (slot.values().isEmpty()) return "";
    Function<TableShape.Slot, String> compose =
        same ->
            IntStream.range(0, slot.values().size())
                .mapToObj(
                    i ->
                        Segments.distinct(shape.terms().get(i).name(), slot.values().get(i).text()))
                .collect(joining("/"));
    // Slots of tables that are yet to be made do not say whose they are.
    String path =
        slot.uuid().isEmpty() ? compose.apply(slot) : paths.computeIfAbsent(slot, compose);
    return Folders.checkLength(path);
  }

  @SuppressWarnings("ReferenceEquality") // A table's hints are one object until it is loaded again.
  private Row retyped(String table, TypeHints hints, Row row) {
    Map.Entry<TypeHints, JsonFormat> format = formats.get(table);
    if (format == null || format.getKey() != hints) {
      format = Map.entry(hints, new JsonFormat(hints, Mask.NONE, null));
      formats.put(table, format);
    }
    List<Input> parts = new ArrayList<>(row.parts());
    parts.set(
        0,
        ignoresCase
            ? format.getValue().respelled(parts.get(0))
            : format.getValue().retyped(parts.get(0)));
    return new Row(parts, true);
  }
}
