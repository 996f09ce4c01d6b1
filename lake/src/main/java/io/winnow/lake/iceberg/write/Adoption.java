package io.winnow.lake.iceberg.write;

import io.winnow.format.FormatException;
import io.winnow.format.file.ParquetFile;
import io.winnow.format.layout.FileSchema;
import io.winnow.format.layout.LegacyLists;
import io.winnow.format.page.Encodings;
import io.winnow.format.page.Node;
import io.winnow.format.schema.Names;
import io.winnow.format.schema.Struct;
import io.winnow.format.stitch.MergeInputs;
import io.winnow.format.stitch.RequiredSidecars;
import io.winnow.format.stitch.Stitcher;
import io.winnow.lake.commit.PartitionLog;
import io.winnow.lake.folders.FolderChanges;
import io.winnow.lake.iceberg.catalog.IcebergException;
import io.winnow.lake.iceberg.catalog.IcebergFiles;
import io.winnow.lake.iceberg.catalog.TableName;
import io.winnow.lake.iceberg.schema.FileMetrics;
import io.winnow.lake.merge.CompactionSettings;
import io.winnow.lake.merge.MergedUpload;
import io.winnow.lake.metadata.FieldIds;
import io.winnow.lake.metadata.IcebergLink;
import io.winnow.lake.metadata.SchemaLog;
import io.winnow.lake.metadata.TablePath;
import io.winnow.lake.origin.FileName;
import io.winnow.lake.origin.Origin;
import io.winnow.lake.origin.Partition;
import io.winnow.lake.origin.RowOrigins;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.store.PendingFile;
import io.winnow.lake.store.StoreException;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Supplier;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.PartitionSpec;
import org.apache.parquet.format.FileMetaData;

/**
 * Turns a table of folders into an Iceberg table: it stops all writing to the folder, and describes
 * the files for a manifest.
 */
final class Adoption {
  /**
   * The folder for corrected copies. Engines and Winnow's own listing skip a folder whose name
   * starts with an underscore.
   */
  private static final String REWRITTEN = "data/_adopted/";

  private final TableName name;
  private final TablePath table;
  private final SchemaLog schemas;
  private final CompactionSettings settings;

  // What the footers read so far have shown.
  private final Map<String, Boolean> isAdoptable = new HashMap<>();
  private final Map<Struct, String> foreignTypes = new LinkedHashMap<>();

  Adoption(TableName name, TablePath table, SchemaLog schemas, CompactionSettings settings) {
    this.name = name;
    this.table = table;
    this.schemas = schemas;
    this.settings = settings;
  }

  /**
   * Ends all commits and merges in the folder, and returns its files. A file that cannot be adopted
   * is found before anything changes.
   */
  List<ObjectStore.Item> freezeFolder(String connector, Supplier<Set<Partition>> logs) {
    Set<Partition> partitions = new TreeSet<>();
    files()
        .forEach(
            file -> FileName.of(file.key()).ifPresent(parts -> partitions.add(parts.partition())));
    withForeignFields(schemas.load().schema().type());
    checkOwners(logs.get(), connector);
    // A task reads the schema after it has fenced its log. So it either sees this link and stops,
    // or its log is among those that we list next.
    schemas.update(
        known ->
            known.iceberg() != null
                ? known
                : known.withIceberg(new IcebergLink(name.identifier(), "", FieldIds.NONE)));
    partitions.addAll(logs.get());
    partitions.forEach(
        partition ->
            new PartitionLog(table.store(), table.topicsDir(), partition)
                .fenceForAdoption(connector));
    new FolderChanges(table).endCompaction();
    List<ObjectStore.Item> files = files();

    if (!foreignTypes.isEmpty())
      schemas.update(
          known -> known.withOtherWritersFiles().withType(withForeignFields(known.type())));
    return files;
  }

  /**
   * Checks that the logs belong to this connector. A log that publishes to Iceberg has put no files
   * in a table of folders, so any connector may own it.
   */
  private void checkOwners(Set<Partition> partitions, String connector) {
    for (Partition partition : partitions) {
      PartitionLog log = new PartitionLog(table.store(), table.topicsDir(), partition);
      if (log.read().isPresent() && log.progress().publishing() == null) log.checkOwner(connector);
    }
  }

  private List<ObjectStore.Item> files() {
    return table.store().list(table.folder()).stream()
        .filter(
            item ->
                table.isData(item.key())
                    && isAdoptable.computeIfAbsent(item.key(), key -> check(item)))
        .toList();
  }

  private IcebergException cannotAdopt(String key, String reason) {
    return new IcebergException(
        name.toString(),
        "cannot take over "
            + table.store().url(key)
            + ": "
            + reason
            + ". Move that file out of the table's folder, or use another topics.dir");
  }

  private boolean check(ObjectStore.Item item) {
    try {
      ParquetFile file = table.read(item);
      // Another task has created the table in the meantime, and this is one of its files.
      if (file.fromWinnow() && file.hasFieldIds()) return false;
      if (file.hasFieldIds()) throw cannotAdopt(item.key(), "it has field ids of its own");
      if (file.entries().containsKey(FileSchema.DECLARED))
        throw cannotAdopt(item.key(), "it was written with empty.columns=declare");
      if (file.physical().leaves().stream()
          .anyMatch(leaf -> leaf.nodes().stream().anyMatch(Node::isVariant)))
        throw cannotAdopt(item.key(), "it has a VARIANT column");
      // A file without offsets came from another writer or from the convert command, so it may not
      // use the table's column names.
      if (!file.entries().containsKey(Origin.OFFSETS))
        foreignTypes.putIfAbsent(file.type(), item.key());
      return true;
    } catch (FormatException e) {
      throw cannotAdopt(item.key(), String.valueOf(e.getMessage()));
    } catch (StoreException e) {
      if (e.reason() == StoreException.Reason.ARCHIVED)
        throw cannotAdopt(item.key(), "it is archived");
      if (e.reason() != StoreException.Reason.NOT_FOUND) throw e;
      return false;
    }
  }

  /**
   * Adds the columns of other writers' files. A name mapping gives each name one column, so no file
   * may use a name for a different type.
   */
  private Struct withForeignFields(Struct known) {
    Struct type = known;
    for (Map.Entry<Struct, String> foreign : foreignTypes.entrySet()) {
      type = Names.claim(type, foreign.getKey(), Names.Case.KEEP);
      if (!Names.apply(type, foreign.getKey()).equals(foreign.getKey()))
        throw cannotAdopt(
            foreign.getValue(), "one of its columns has another type than in other files");
    }
    return type;
  }

  /**
   * Describes the file where it is. If Iceberg's readers would misread it, this describes a
   * corrected copy instead.
   */
  DataFile describe(ObjectStore.Item item, PartitionSpec spec, FileMetrics metrics, FieldIds ids) {
    ParquetFile file = table.read(item);
    String key = item.key();
    long size = item.size();
    FileMetaData footer = file.footer();
    boolean unportable = !Encodings.unportableIn(footer).isEmpty();
    Node standard = LegacyLists.standardized(file.physical());
    boolean hasLegacyLists = !standard.equals(file.physical());
    if (hasLegacyLists) file.relabel(standard);
    MergeInputs merge =
        new MergeInputs(IcebergFiles.RULES, (all, presence) -> all, RequiredSidecars.NONE);
    merge.add(file);
    if (unportable || hasLegacyLists || merge.changesColumns()) {
      // Racing tasks make the same copy, and whichever is completed first serves them all.
      key = table.folder() + REWRITTEN + table.relative(item.key());
      if (table.store().head(key) == null) {
        PendingFile copy =
            MergedUpload.write(
                    table.store(),
                    merge,
                    RowOrigins.of(merge, settings.maxOrigins()),
                    Map.of(),
                    key,
                    unportable ? Stitcher.Mode.REWRITE : Stitcher.Mode.COPY,
                    settings,
                    bytes -> {})
                .file();
        if (!copy.complete(table.store())) table.store().abort(copy.openUpload());
      }
      ObjectStore.Head head = table.store().head(key);
      if (head == null)
        throw new StoreException(
            StoreException.Reason.TRANSIENT,
            "the upload of " + table.store().url(key) + " was aborted",
            null);
      size = head.size();
      footer = new ParquetFile(table.store().source(key, size)).footer();
    }
    return DataFiles.builder(spec)
        .withPath(table.store().url(key))
        .withFormat(FileFormat.PARQUET)
        .withFileSizeInBytes(size)
        .withMetrics(metrics.of(footer, FileMetrics.columns(footer, ids)))
        .build();
  }
}
