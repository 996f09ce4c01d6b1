package io.winnow.cli;

import io.winnow.format.Documents;
import io.winnow.format.layout.LayoutJson;
import io.winnow.format.schema.SplitColumn;
import io.winnow.format.schema.Struct;
import io.winnow.format.schema.Types;
import io.winnow.lake.commit.CommitLog;
import io.winnow.lake.commit.FileName;
import io.winnow.lake.commit.Partition;
import io.winnow.lake.commit.Progress;
import io.winnow.lake.compact.CompactionSettings;
import io.winnow.lake.iceberg.read.TableOpener;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.table.Table;
import io.winnow.lake.table.TableSchema;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "status",
    description =
        "Shows how far each partition has come, and what a query should know of the table.")
final class Status extends Base {
  @Parameters(paramLabel = "TABLE")
  String location;

  @Option(names = "--json", description = "Prints everything as one JSON object.")
  boolean json;

  /** The last commit is absent while none has had a file. */
  record PartitionStatus(
      String topic, int partition, long nextOffset, @Nullable String lastCommit) {}

  record TableStatus(
      long files,
      long smallFiles,
      List<String> keys,
      List<SplitColumn> splitColumns,
      List<PartitionStatus> partitions) {}

  @Override
  int run() {
    TableStatus status;
    try (Table table = TableOpener.open(location, config)) {
      if (table.file() != null)
        throw new IllegalArgumentException(location + " is a file; give its table");
      status = of(table);
    }
    if (json) {
      out().println(Documents.text(status));
      return 0;
    }
    out()
        .printf(
            "%d files, of which %d are small; %d hot keys%n",
            status.files, status.smallFiles, status.keys.size());
    for (PartitionStatus one : status.partitions)
      out()
          .printf(
              "topic %s partition %d: next offset %s, last commit %s%n",
              one.topic,
              one.partition,
              one.nextOffset < 0 ? "is the consumer group's" : one.nextOffset,
              Objects.toString(one.lastCommit, "none"));
    status.splitColumns.forEach(split -> out().println(split.describe()));
    return 0;
  }

  private TableStatus of(Table table) {
    List<ObjectStore.Item> files = table.files();
    Struct type = TableSchema.of(table).type();
    CompactionSettings compaction = CompactionSettings.of(config);
    // A transform may have brought other topics here, and their files name them.
    Set<Partition> partitions =
        new TreeSet<>(CommitLog.partitions(table.store(), table.topicsDir(), table.name()));
    files.forEach(
        file -> FileName.of(file.key()).ifPresent(name -> partitions.add(name.partition())));
    return new TableStatus(
        files.size(),
        files.stream().filter(file -> compaction.isSmall(file.size())).count(),
        LayoutJson.shredded(type).stream()
            .flatMap(
                map ->
                    Types.last(map).sidecars().stream()
                        .map(key -> Types.dotted(map) + "[" + Documents.quote(key.key()) + "]"))
            .toList(),
        SplitColumn.in(type),
        partitions.stream()
            .flatMap(
                partition ->
                    new CommitLog(table.store(), table.topicsDir(), partition)
                        .read().map(entry -> of(partition, entry.progress())).stream())
            .toList());
  }

  private static PartitionStatus of(Partition partition, Progress progress) {
    return new PartitionStatus(
        partition.topic(),
        partition.number(),
        progress.next(),
        progress.filed() < 0 ? null : Instant.ofEpochMilli(progress.filedAt()).toString());
  }
}
