package io.winnow.connect.sink;

import static java.util.Objects.requireNonNull;

import io.winnow.connect.config.SinkSettings;
import io.winnow.connect.input.KafkaColumns;
import io.winnow.connect.metrics.TaskMetrics;
import io.winnow.connect.partition.Folders;
import io.winnow.format.Documents;
import io.winnow.format.decode.InputSettings;
import io.winnow.format.page.Node;
import io.winnow.format.schema.SplitColumn;
import io.winnow.format.schema.Struct;
import io.winnow.format.schema.Types;
import io.winnow.format.settings.SettingException;
import io.winnow.format.settings.UnmatchedPaths;
import io.winnow.format.settings.WriterSettings;
import io.winnow.format.shred.KeyHistory;
import io.winnow.format.shred.RecentKeys;
import io.winnow.format.write.SharedSchema;
import io.winnow.lake.iceberg.write.IcebergTarget;
import io.winnow.lake.metadata.PartitionerChange;
import io.winnow.lake.metadata.SchemaLog;
import io.winnow.lake.metadata.TablePath;
import io.winnow.lake.metadata.TableSchema;
import io.winnow.lake.table.TableFormat;
import io.winnow.lake.views.EngineFiles;
import io.winnow.lake.views.LatestRows;
import io.winnow.lake.views.SchemaFiles;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.LongSupplier;
import java.util.function.UnaryOperator;
import org.apache.commons.lang3.StringUtils;
import org.apache.parquet.format.FileMetaData;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A table that a task writes to. The task's thread calls only {@link #table}, {@link #iceberg} and
 * {@link #schemaFor}, which take no lock. The other methods wait for the store, and run on store
 * threads.
 */
final class LiveTable {
  private static final Logger LOG = LoggerFactory.getLogger(LiveTable.class);
  private static final long CHECK_ENGINE_FILES_MILLIS = 60_000;

  private final TablePath table;
  private final WriterSettings settings;
  private final InputSettings input;
  private final List<String> partitionFields;
  private final String partitioner;
  private final boolean hasDeletes;
  private final Executor threads;
  private final TaskMetrics metrics;
  private final SchemaLog metadata;
  private final EngineFiles engineFiles;

  /** Null for an Iceberg table, and where files keep their empty columns. */
  private final @Nullable SchemaFiles schemaFiles;

  private final @Nullable IcebergTarget iceberg;
  private final LongSupplier recoveries;
  private final AtomicLong recoveriesAtLoad = new AtomicLong();
  private final KeyHistory keyHistory;
  private final boolean routed;
  private volatile boolean seenEmpty;

  // Guarded by this.
  private final Set<String> warnedOf = new HashSet<>();
  private long checkedVersion;
  private long checkedAt;

  LiveTable(
      TablePath table,
      SchemaLog metadata,
      @Nullable IcebergTarget iceberg,
      SinkSettings sink,
      Folders folders,
      Executor threads,
      LongSupplier recoveries,
      TaskMetrics metrics) {
    this.recoveries = recoveries;
    this.table = table;
    settings = sink.writer;
    input = sink.input;
    routed = sink.sharesTables();
    keyHistory =
        new RecentKeys(
            (map, key) ->
                LOG.info(
                    "In {}, the key {} of {} is frequent. To give it a sidecar, add it to map.shredding.keys and run the views' SQL again.",
                    table.url(),
                    Documents.quote(key),
                    Documents.quote(map)));
    partitionFields = folders.fieldPaths();
    partitioner = folders.describe();
    hasDeletes =
        sink.nullValues == SinkSettings.NullValues.WRITE && KafkaColumns.identifyRows(sink.raw);
    this.threads = threads;
    this.metrics = metrics;
    this.metadata = metadata;
    this.iceberg = iceberg;
    engineFiles = new EngineFiles(table, metadata);
    schemaFiles =
        iceberg == null && settings.emptyColumns.omits() ? new SchemaFiles(table, metadata) : null;
  }

  /** Only for an Iceberg table. */
  IcebergTarget iceberg() {
    return requireNonNull(iceberg);
  }

  TablePath table() {
    return table;
  }

  /**
   * The table's schema for a file in a folder. The folder's names are stored with the file's
   * fields, unless the file is an Iceberg table's.
   */
  SharedSchema schemaFor(String folder, boolean hasSiblings, @Nullable IcebergFile file) {
    return new SharedSchema() {
      @Override
      public Struct update(UnaryOperator<Struct> change) {
        return LiveTable.this
            .update(
                known ->
                    (file == null
                            ? begun(known).withFolder(folder).withPartitioner(partitioner)
                            : begun(known))
                        .widenedTo(withDeletes(change.apply(known.type())))
                        .withSiblings(hasSiblings))
            .type();
      }

      @Override
      public Node identify(Struct type, Node columns) {
        return file == null ? columns : file.identify(type, columns);
      }

      @Override
      public Executor background() {
        return threads;
      }

      @Override
      public KeyHistory keyHistory() {
        return keyHistory;
      }
    };
  }

  /** A view of latest rows that was made before the first delete must still see it. */
  private Struct withDeletes(Struct type) {
    return !hasDeletes
            || type.fields().stream()
                .anyMatch(field -> field.column().equalsIgnoreCase(LatestRows.DELETED.column()))
        ? type
        : type.with(Types.plus(type.fields(), LatestRows.DELETED));
  }

  /** Says that the table's folder was found empty. */
  void assumeNew() {
    seenEmpty = true;
    metadata.assumeNone();
  }

  /** The schema with what a table must know of this writer before its first file. */
  private TableSchema begun(TableSchema known) {
    boolean isNew =
        iceberg == null
            && known.equals(TableSchema.EMPTY)
            && (seenEmpty || table.store().page(table.folder(), "", null).items().isEmpty());
    TableSchema schema = isNew ? known.with(TableSchema.Trait.ONLY_WINNOWS_FILES) : known;
    return routed ? schema.with(TableSchema.Trait.ROUTED) : schema;
  }

  /**
   * What the table asked of its writers before a fence holds for all that is committed after it.
   */
  private void catchUpWithRecoveries() {
    long now = recoveries.getAsLong();
    // A table that is taken for empty is read when its first write fails.
    if (now == recoveriesAtLoad.get()) return;
    if (!metadata.isUnwritten()) metadata.load();
    recoveriesAtLoad.accumulateAndGet(now, Math::max);
  }

  TableSchema update(UnaryOperator<TableSchema> change) {
    catchUpWithRecoveries();
    AtomicReference<Struct> before = new AtomicReference<>(Struct.EMPTY);
    TableSchema after =
        metadata
            .update(
                known -> {
                  if (iceberg == null && known.iceberg() != null)
                    throw new SettingException(
                        TableFormat.SETTING.name(),
                        table.url()
                            + " is an Iceberg table, which cannot become a table of folders again");
                  before.set(known.type());
                  return change.apply(known);
                })
            .schema();
    if (!after.type().equals(before.get())) {
      Set<SplitColumn> known = new HashSet<>(SplitColumn.in(requireNonNull(before.get())));
      List<SplitColumn> added =
          SplitColumn.in(after.type()).stream().filter(split -> !known.contains(split)).toList();
      metrics.conflicts.add(added.size());
      SchemaNews.tell(metrics.activity, table.url(), requireNonNull(before.get()), after.type());
      SplitColumn.describe(added).forEach(line -> LOG.warn("In {}, {}", table.url(), line));
    }
    return after;
  }

  /** Brings what engines read up to the table's schema, before a file that needs it is visible. */
  void beforeCommit(String key, FileMetaData file, long now) {
    SchemaLog.Version version = followSchema(now);
    if (schemaFiles != null) schemaFiles.precede(TablePath.folderOf(key), file, version);
  }

  private synchronized SchemaLog.Version followSchema(long now) {
    SchemaLog.Version version = metadata.update(known -> known);
    if (iceberg == null) engineFiles.follow(version);
    if (version.number() != checkedVersion) {
      warnOfSettings(version.schema());
      if (schemaFiles != null) schemaFiles.leadTable(version);
    }
    checkedVersion = version.number();
    if (iceberg == null && checkedAt != 0 && now - checkedAt > CHECK_ENGINE_FILES_MILLIS) {
      engineFiles.check();
      if (schemaFiles != null) {
        schemaFiles.forgetFolders();
        schemaFiles.leadTable(metadata.update(known -> known));
      }
    }
    if (checkedAt == 0 || now - checkedAt > CHECK_ENGINE_FILES_MILLIS) checkedAt = now;
    return version;
  }

  private void warnOfSettings(TableSchema schema) {
    List<String> warnings = new ArrayList<>(UnmatchedPaths.in(settings, schema.type()));
    warnings.addAll(input.unmatchedIn(schema.type()));
    warnings.addAll(UnmatchedPaths.fields("partition.field.name", partitionFields, schema.type()));
    schema.partitions().stream()
        .filter(names -> iceberg == null)
        .flatMap(List::stream)
        .filter(name -> !schema.partitionColumns().contains(name))
        .forEach(
            name ->
                warnings.add(
                    "the partition "
                        + Documents.quote(name)
                        + " has the name of a column, which Athena refuses. Give it another in partition.names."));
    if (iceberg == null) PartitionerChange.describe(schema).ifPresent(warnings::add);
    // The list that ends a warning grows with the table, and is no reason to warn again.
    for (String warning : warnings)
      if (warnedOf.add(StringUtils.substringBefore(warning, "\". ")))
        LOG.warn("In {}, {}", table.url(), warning);
  }
}
