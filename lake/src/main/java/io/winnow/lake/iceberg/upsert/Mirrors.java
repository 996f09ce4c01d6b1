package io.winnow.lake.iceberg.upsert;

import io.winnow.lake.iceberg.catalog.IcebergCatalog;
import io.winnow.lake.iceberg.catalog.LoadedTable;
import io.winnow.lake.iceberg.catalog.TableName;
import io.winnow.lake.merge.CompactionSettings;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;

/** A publisher's indexes, by table. One thread uses it, and any may read its counts. */
public final class Mirrors implements AutoCloseable {
  private final IcebergCatalog catalog;
  private final CompactionSettings settings;
  private final Map<TableName, Mirror> tables = new HashMap<>();
  public final LongAdder deletedRows = new LongAdder();
  public final LongAdder staleChanges = new LongAdder();
  public final AtomicLong indexBytes = new AtomicLong();

  public Mirrors(IcebergCatalog catalog, CompactionSettings settings) {
    this.catalog = catalog;
    this.settings = settings;
  }

  /** As {@link Mirror#apply}. */
  public void apply(
      TableName name,
      LoadedTable table,
      List<KeyedCommit> commits,
      Map<String, String> summary,
      Map<String, String> marks) {
    Mirror mirror = tables.get(name);
    if (mirror == null || !mirror.serves(table)) {
      if (mirror != null) mirror.close();
      mirror = new Mirror(catalog, name, table, settings);
      tables.put(name, mirror);
    }
    Mirror.Applied applied = mirror.apply(table, commits, summary, marks);
    deletedRows.add(applied.deletedRows());
    staleChanges.add(applied.staleChanges());
    measure();
  }

  private void measure() {
    indexBytes.set(tables.values().stream().mapToLong(Mirror::indexBytes).sum());
  }

  public Optional<Mirror> of(TableName name) {
    return Optional.ofNullable(tables.get(name));
  }

  /** Frees the indexes. They are made again when they are needed. */
  @Override
  public void close() {
    tables.values().forEach(Mirror::close);
    tables.clear();
    indexBytes.set(0);
  }

  public void free(TableName name) {
    of(name).ifPresent(Mirror::close);
    tables.remove(name);
    measure();
  }
}
