package io.winnow.connect.iceberg;

import io.winnow.connect.config.RecordSettings;
import io.winnow.connect.config.SinkSettings;
import io.winnow.connect.input.Rows;
import io.winnow.connect.jobs.TaskContext;
import io.winnow.connect.jobs.WatermarkJob;
import io.winnow.connect.partition.Folders;
import io.winnow.connect.table.Destination;
import io.winnow.connect.table.LiveTable;
import io.winnow.connect.table.OwnedLog;
import io.winnow.connect.table.PlacedRow;
import io.winnow.format.fit.TableColumns;
import io.winnow.format.input.Row;
import io.winnow.format.schema.Struct;
import io.winnow.format.schema.Widen;
import io.winnow.format.settings.SettingException;
import io.winnow.lake.change.UpsertSettings;
import io.winnow.lake.iceberg.catalog.IcebergCatalog;
import io.winnow.lake.iceberg.catalog.IcebergSettings;
import io.winnow.lake.iceberg.upsert.UpsertAppliers;
import io.winnow.lake.iceberg.write.PartitionTerm;
import io.winnow.lake.metadata.TablePath;
import io.winnow.lake.origin.Partition;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.store.StoreSettings;
import io.winnow.lake.table.IcebergTable;
import io.winnow.lake.table.Table;
import io.winnow.lake.table.TableOpener;
import io.winnow.lake.upkeep.watermark.TopicLogWatermarkKeeper;
import java.util.List;
import java.util.Optional;

/** Sends rows to Iceberg tables. A row appears in its table once its commit has been published. */
public final class IcebergDestination implements Destination {
  private final TaskContext task;
  private final IcebergSettings settings;
  private final IcebergCatalog catalog;
  private final IcebergTables tables;
  private final TopicLogs logs;
  private final WriteMode mode;
  private final WatermarkJob watermarks;
  private final PublishJob publishing;

  /** Also starts the background jobs. */
  public IcebergDestination(TaskContext task) {
    this.task = task;
    settings = task.settings().iceberg;
    catalog = new IcebergCatalog(settings, task.store());
    tables = new IcebergTables(task, settings, catalog);
    logs = new TopicLogs(task);
    watermarks =
        new WatermarkJob(
            task,
            (scope, ends) ->
                new TopicLogWatermarkKeeper(
                    () -> logs.knownIn(scope), () -> logs.watermarkIn(scope), ends));
    IcebergPlacer placer = new IcebergPlacer(task, settings, tables);
    UpkeepJob upkeep = new UpkeepJob(task, settings, catalog, tables);
    // Upserts may still wait to be published after the connector has changed to appends.
    UpsertAppliers appliers = new UpsertAppliers(catalog, task.settings().merging);
    UpsertSettings upserts = task.settings().upserts;
    mode =
        upserts == null
            ? new AppendMode(placer, upkeep)
            : new UpsertMode(task, new UpsertPlacer(placer, upserts), appliers, upkeep);
    publishing = new PublishJob(task, logs, catalog, appliers, mode, upkeep, watermarks);
    watermarks.start();
    publishing.start();
    mode.startUpkeep();
  }

  /** Throws SettingException for a config that cannot write Iceberg tables. */
  public static void check(SinkSettings sink) {
    IcebergSettings settings = sink.iceberg;
    new TableRouter(settings).listedNames().forEach(name -> PartitionTerm.of(settings, name));
    PartitionTerm.of(settings, "");
    if (!sink.exactlyOnce)
      throw new SettingException(
          StoreSettings.GUARANTEE.name(),
          "Iceberg tables need exactly_once, and so a store that honours If-None-Match");
    if (sink.records.keysFile != null || sink.records.headersFile != null)
      throw new SettingException(
          (sink.records.keysFile != null ? RecordSettings.STORE_KEYS : RecordSettings.STORE_HEADERS)
              .name(),
          "an Iceberg table has no files beside its data files; use kafka.columns");
    if (sink.upserts != null) UpsertMode.check(sink);
    if (sink.writesMarkers)
      throw new SettingException(
          SinkSettings.MARKER.name(),
          "an Iceberg table has no markers. Its snapshots have the watermark as kafka.connect.valid-through-ts");
  }

  @Override
  public void place(
      Rows.Decoded decoded, Row row, Folders.Placement place, List<PlacedRow> placed) {
    mode.place(decoded, row, place, placed);
  }

  @Override
  public void tick() {
    tables.opened().forEach(table -> table.fitter().tick());
  }

  @Override
  public void revoke(Partition partition) {
    publishing.revoke(partition);
  }

  @Override
  public boolean commitsPartitionsTogether() {
    return true;
  }

  @Override
  public OwnedLog logFor(List<Partition> partitions) {
    return new OwnedTopicLog(task, tables, logs, publishing, partitions);
  }

  @Override
  public WatermarkJob watermarks() {
    return watermarks;
  }

  @Override
  public Struct typeOf(String topic) {
    Struct type = Struct.EMPTY;
    for (String name : settings.routes() ? settings.tables : List.of(topic)) {
      if (settings.tables.size() <= 1) type = tables.of(name).update(known -> known).type();
      TableColumns columns =
          tables
              .open(name)
              .map(table -> table.columns().with(table.update(known -> known)))
              .orElse(TableColumns.EMPTY);
      if (columns.createdByAnotherProgram()) type = Widen.widen(type, columns.type());
    }
    return type;
  }

  @Override
  public Optional<LiveTable> tableContaining(String folderName, ObjectStore.Item file) {
    return (settings.routes() ? tables.expectedFor(folderName) : List.of(folderName))
        .stream()
            .flatMap(name -> tables.open(name).stream())
            .filter(
                table ->
                    file.key().startsWith(table.path().folder())
                        && file.modified() <= table.target().adoptedUntil())
            .<LiveTable>map(table -> table)
            .findFirst();
  }

  /** A table that does not exist yet is skipped. Its only files are those that it will adopt. */
  @Override
  public Optional<Table> open(TablePath place) {
    return Optional.of(TableOpener.at(place, catalog)).filter(IcebergTable.class::isInstance);
  }

  @Override
  public void close() {
    publishing.close();
    catalog.close();
  }
}
