package io.winnow.lake.upkeep.compact;

import static java.util.Objects.requireNonNull;

import io.winnow.format.FormatException;
import io.winnow.format.file.ParquetFile;
import io.winnow.format.page.Node;
import io.winnow.format.schema.Field;
import io.winnow.format.schema.Sidecar;
import io.winnow.format.schema.Struct;
import io.winnow.format.schema.Types;
import io.winnow.format.shred.RequiredKeys;
import io.winnow.format.stitch.Covering;
import io.winnow.lake.iceberg.catalog.LoadedTable;
import io.winnow.lake.iceberg.publish.CatalogViews;
import io.winnow.lake.iceberg.read.IcebergContents;
import io.winnow.lake.iceberg.schema.NameMappings;
import io.winnow.lake.iceberg.upkeep.IcebergCompactor;
import io.winnow.lake.iceberg.write.IcebergTarget;
import io.winnow.lake.merge.CompactionReport;
import io.winnow.lake.merge.CompactionSettings;
import io.winnow.lake.metadata.FieldIds;
import io.winnow.lake.metadata.SchemaLog;
import io.winnow.lake.metadata.TablePath;
import io.winnow.lake.metadata.TableSchema;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.store.StoreException;
import io.winnow.lake.table.TableWriters;
import io.winnow.lake.views.EngineFiles;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Makes a table's sidecars complete, beside running tasks.
 *
 * <ol>
 *   <li>The table requires them of new files.
 *   <li>Every log that feeds it is fenced. A task reads the table's schema after its recovery, so
 *       no file from before step 1 can be committed any more.
 *   <li>The files that lack values are rewritten.
 *   <li>A sidecar that every file covers is marked as complete.
 * </ol>
 */
public final class CoverSidecars {
  /** Other compactors may get in the way of a round. */
  private static final int ROUNDS = 3;

  /**
   * What came of it.
   *
   * @param partial for each sidecar's column that stays partial, a file that lacks its values
   */
  public record Result(int complete, Map<String, String> partial) {}

  private final TablePath table;
  private final TablePath stored;
  private final CompactionSettings settings;
  private final Consumer<CompactionReport.Merged> progress;
  private final SchemaLog schemas;
  private final @Nullable IcebergContents iceberg;

  public CoverSidecars(
      TablePath table, CompactionSettings settings, Consumer<CompactionReport.Merged> progress) {
    this.table = table;
    this.settings = settings;
    this.progress = progress;
    stored = new TablePath(table.store(), table.folder());
    schemas = new SchemaLog(stored);
    iceberg = (IcebergContents) table.contents();
  }

  private static TableSchema requiring(TableSchema schema) {
    return schema.withType(
        RequiredKeys.restated(
            schema.type(),
            (map, sidecar) -> sidecar.isComplete() ? sidecar.state() : Sidecar.State.REQUIRED));
  }

  /** Tells of the files that would be rewritten, and changes nothing. */
  public void pretend() {
    rewrite(requiring(schemas.load().schema()), true);
  }

  public Result run() {
    if (schemas.load().number() == 0)
      throw new FormatException(
          table.url() + " has no metadata of a connector, which would say what its sidecars are");
    TableSchema required = schemas.update(CoverSidecars::requiring).schema();
    Map<List<String>, Boolean> wanted = new HashMap<>();
    forEachSidecar(
        required.type(), (map, sidecar) -> wanted.put(nameOf(map, sidecar), sidecar.isComplete()));
    Map<List<String>, String> lacking = Map.of();
    if (wanted.containsValue(false)) {
      new TableWriters(table).fence();
      if (iceberg != null) evolve(iceberg);
      for (int round = 0; round < ROUNDS && (round == 0 || !lacking.isEmpty()); round++) {
        rewrite(required, false);
        lacking = lacking(required.type());
      }
    }
    Map<List<String>, String> left = lacking;
    SchemaLog.Version done =
        schemas.update(
            known ->
                known.revocations() != required.revocations()
                    ? known
                    : known.withType(
                        RequiredKeys.restated(
                            known.type(),
                            (map, sidecar) ->
                                wanted.containsKey(nameOf(map, sidecar))
                                        && !left.containsKey(nameOf(map, sidecar))
                                    ? Sidecar.State.COMPLETE
                                    : sidecar.state())));
    if (iceberg == null) new EngineFiles(stored, schemas).follow(done);
    else evolve(iceberg);
    List<Sidecar> complete = new ArrayList<>();
    forEachSidecar(
        done.schema().type(),
        (map, sidecar) -> {
          if (sidecar.isComplete()) complete.add(sidecar);
        });
    return new Result(
        complete.size(),
        left.entrySet().stream()
            .collect(
                Collectors.toMap(
                    one -> String.join(".", one.getKey()),
                    Map.Entry::getValue,
                    (one, other) -> one,
                    TreeMap::new)));
  }

  private static List<String> nameOf(List<Field> map, Sidecar sidecar) {
    return Types.plus(
        map.subList(0, map.size() - 1).stream().map(Field::column).toList(), sidecar.column());
  }

  private static void forEachSidecar(Struct type, BiConsumer<List<Field>, Sidecar> each) {
    RequiredKeys.mapsOf(type)
        .forEach(map -> Types.last(map).sidecars().forEach(sidecar -> each.accept(map, sidecar)));
  }

  private void evolve(IcebergContents contents) {
    IcebergTarget.evolve(contents.catalog(), contents.name(), schemas);
    new CatalogViews(contents.catalog())
        .keepCurrent(contents.name(), contents.catalog().load(contents.name()).orElseThrow());
  }

  private void rewrite(TableSchema schema, boolean dryRun) {
    if (iceberg == null) {
      new MergeSmallFiles(stored, settings, progress)
          .cover(new Covering(schema.type(), columns -> columns), dryRun);
      return;
    }
    LoadedTable current = iceberg.catalog().load(iceberg.name()).orElseThrow();
    FieldIds mapping = NameMappings.of(current.metadata());
    FieldIds written = requireNonNull(schemas.load().schema().iceberg()).ids();
    // The columns of a file that was adopted have their ids from the name mapping.
    UnaryOperator<Node> identify =
        columns ->
            (columns.children().stream().anyMatch(column -> column.element().isSetField_id())
                    ? written
                    : mapping)
                .giveTo(columns, written);
    new IcebergCompactor(
            iceberg.catalog(),
            iceberg.name(),
            settings,
            new CompactionReport(progress),
            bytes -> {})
        .cover(current, new Covering(schema.type(), identify), dryRun);
  }

  /** For each sidecar that is not covered everywhere, one of the files. */
  private Map<List<String>, String> lacking(Struct type) {
    for (int tries = 0; ; tries++) {
      try {
        Map<List<String>, String> found = new HashMap<>();
        for (ObjectStore.Item item : table.files()) {
          ParquetFile file = stored.read(item);
          forEachSidecar(
              type,
              (map, sidecar) -> {
                // Of another writer's file it is not known under which names it has its maps.
                if (!sidecar.isComplete()
                    && (!file.fromWinnow() || !RequiredKeys.isCovered(file, map, sidecar.key())))
                  found.putIfAbsent(nameOf(map, sidecar), file.source().name());
              });
        }
        return found;
      } catch (StoreException e) {
        // Compaction has replaced a file since the listing.
        if (e.reason() != StoreException.Reason.NOT_FOUND || tries == 20) throw e;
      }
    }
  }
}
