package io.winnow.lake.iceberg.read;

import static java.util.Objects.requireNonNull;

import io.winnow.format.Documents;
import io.winnow.format.FormatException;
import io.winnow.format.file.ParquetFile;
import io.winnow.format.read.Filter;
import io.winnow.format.read.RecordReader;
import io.winnow.format.read.Selection;
import io.winnow.format.schema.Struct;
import io.winnow.lake.iceberg.catalog.IcebergCatalog;
import io.winnow.lake.iceberg.catalog.IcebergException;
import io.winnow.lake.iceberg.catalog.LoadedTable;
import io.winnow.lake.iceberg.catalog.TableName;
import io.winnow.lake.iceberg.schema.CurrentType;
import io.winnow.lake.iceberg.schema.FileMetrics;
import io.winnow.lake.iceberg.schema.NameMappings;
import io.winnow.lake.metadata.SchemaLog;
import io.winnow.lake.metadata.TablePath;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.table.Contents;
import io.winnow.lake.table.TableOpener;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileContent;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.PartitionSpec;
import org.jspecify.annotations.Nullable;

/** What an Iceberg table holds, for Winnow's reader and commands. For one thread. */
public final class IcebergContents implements Contents {
  private final IcebergCatalog catalog;
  private final TableName name;
  private final SchemaLog schemas;
  private LoadedTable table;
  private @Nullable CurrentType current;
  private Map<String, LiveFiles.Live> files = Map.of();

  public IcebergContents(IcebergCatalog catalog, TableName name, LoadedTable table) {
    this.catalog = catalog;
    this.name = name;
    this.table = table;
    schemas = new SchemaLog(new TablePath(table.io().store(), name.folder()));
  }

  public IcebergCatalog catalog() {
    return catalog;
  }

  public TableName name() {
    return name;
  }

  public LoadedTable table() {
    return table;
  }

  @Override
  public List<ObjectStore.Item> files() {
    table =
        catalog
            .load(name)
            .orElseThrow(() -> new IcebergException(name.toString(), "has been dropped"));
    current = null;
    files = LiveFiles.of(table);
    return files.values().stream().map(LiveFiles.Live::item).toList();
  }

  /** One of the {@link #files}, as the table lists it. */
  public LiveFiles.Live live(ObjectStore.Item file) {
    return requireNonNull(files.get(file.key()));
  }

  /** Whether an engine may have deleted rows of the file with this key. */
  public boolean hasDeletes(String key) {
    LiveFiles.Live live = files.get(key);
    return live != null && !live.deletes().isEmpty();
  }

  private CurrentType current() {
    if (current == null) current = new CurrentType(table.metadata(), schemas.load().schema());
    return current;
  }

  @Override
  public Struct type() {
    return current().type();
  }

  @Override
  public ParquetFile project(ParquetFile file) {
    LiveFiles.Live live = files.get(((ObjectStore.Stored) file.source()).key());
    if (live != null && !file.fromWinnow()) {
      PartitionSpec spec = table.metadata().spec(live.file().specId());
      Set<Integer> columns =
          FileMetrics.columns(file.footer(), NameMappings.of(table.metadata())).keySet();
      for (int i = 0; i < spec.fields().size(); i++)
        if (spec.fields().get(i).transform().isIdentity()
            && !columns.contains(spec.fields().get(i).sourceId())
            && live.file().partition().get(i, Object.class) != null)
          throw new FormatException(
              "it leaves the column "
                  + Documents.quote(spec.fields().get(i).name())
                  + " to its partition, which Winnow's reader does not fill in");
    }
    return file.readAs(current().of(file));
  }

  @Override
  public BitSet deletedRows(ObjectStore.Item item) {
    LiveFiles.Live live = live(item);
    BitSet rows = new BitSet();
    for (DeleteFile deletes : live.deletes()) {
      if (deletes.content() != FileContent.POSITION_DELETES
          || deletes.format() != FileFormat.PARQUET)
        throw new IcebergException(
            name.toString(),
            "has deletes that Winnow's reader cannot apply, in "
                + deletes.location()
                + ": it reads only position deletes in Parquet. Have an engine compact the table");
      ParquetFile file =
          new ParquetFile(
              table
                  .io()
                  .store()
                  .source(table.io().key(deletes.location()), deletes.fileSizeInBytes()));
      new RecordReader(
              file,
              Selection.of(List.of(List.of("pos"))),
              new Filter.Test(List.of("file_path"), Filter.Op.EQ, live.file().location()),
              new BitSet())
          .forEachRemaining(row -> rows.set(Math.toIntExact((Long) row.get("pos"))));
    }
    return rows;
  }

  @Override
  public boolean changedByOthers() {
    return table.changedByOthers();
  }

  @Override
  public @Nullable TablePath neighbour(String folder) {
    TablePath other = TableOpener.linked(new TablePath(table.io().store(), folder), catalog);
    return other.contents() == null ? null : other;
  }

  @Override
  public void close() {
    catalog.close();
  }
}
