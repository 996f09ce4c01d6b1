package io.winnow.lake.table;

import io.winnow.lake.commit.CommitLog;
import io.winnow.lake.commit.Partition;
import io.winnow.lake.commit.Progress;
import io.winnow.lake.iceberg.publish.CatalogViews;
import io.winnow.lake.iceberg.publish.Publisher;
import io.winnow.lake.iceberg.read.IcebergContents;
import io.winnow.lake.metadata.SchemaLog;
import io.winnow.lake.metadata.TablePath;
import io.winnow.lake.metadata.TableSchema;
import java.util.Collection;
import java.util.Map;
import java.util.TreeMap;

/** The commit logs that feed a table, for commands that work beside running tasks. */
public final class TableWriters {
  private final TablePath table;

  /** Empty where any topic may write to the table. */
  private final String topic;

  public TableWriters(TablePath table) {
    this.table = table;
    topic =
        new SchemaLog(table).load().schema().traits().contains(TableSchema.Trait.ROUTED)
            ? ""
            : table.name();
  }

  /** Each has been read. */
  public Map<Partition, CommitLog> logs() {
    Map<Partition, CommitLog> logs = new TreeMap<>();
    // Tables of version 1 do not say that they are routed, but their logs do.
    for (Partition partition : CommitLog.partitions(table.store(), table.topicsDir())) {
      CommitLog log = new CommitLog(table.store(), table.topicsDir(), partition);
      if (log.read().isPresent()
          && (partition.topic().equals(table.name()) || topic.isEmpty() || log.progress().routed()))
        logs.put(partition, log);
    }
    return logs;
  }

  /**
   * Afterwards no file that was begun before can be committed, and every commit is in the table.
   */
  public void fence() {
    Collection<CommitLog> logs = logs().values();
    for (CommitLog log : logs) log.interrupt();
    publish(logs);
  }

  /** Puts every commit that has been made in the table, and fences only where that needs it. */
  public void settle() {
    Collection<CommitLog> logs = logs().values();
    for (CommitLog log : logs) if (!log.newestKeys().isEmpty()) log.interrupt();
    publish(logs);
  }

  /** Adds to an Iceberg table what waits in the logs, but for their newest entries. */
  public void publish(Collection<CommitLog> logs) {
    if (!(table.contents() instanceof IcebergContents iceberg)) return;
    logs.stream()
        .map(CommitLog::progress)
        .filter(progress -> progress.publishing() != null)
        .map(Progress::connector)
        .distinct()
        .sorted()
        .forEach(
            connector ->
                new Publisher(
                        table.topicsDir(),
                        connector,
                        iceberg.catalog(),
                        new CatalogViews(iceberg.catalog())::keepCurrent)
                    .publishAll(topic));
  }
}
