package io.winnow.cli.trial;

import static java.util.Objects.requireNonNull;

import io.winnow.connect.config.SinkSettings;
import io.winnow.format.schema.Types;
import io.winnow.lake.store.RequestPrices;
import io.winnow.lake.table.TableFormat;
import java.util.Collections;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.DoubleStream;
import java.util.stream.LongStream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;

/**
 * An estimate of a day's files, and of all the S3 requests that a running connector makes for them.
 * The counts for each step are rounded from those that the cost benchmark measures.
 *
 * @param writes the requests that are priced as writes, which include listings
 */
public record DailyLoad(double records, double files, double writes, double reads) {
  /** Roughly how many times larger a file is before compression. */
  private static final int COMPRESSION = 4;

  /**
   * An Iceberg table is merged after this many new files in a partition, if that falls between two
   * rounds of upkeep.
   */
  private static final double MIN_FILES_IN_A_MERGE = 12;

  private static final double MAX_FILES_IN_A_MERGE = 32;

  private static final DailyLoad NONE = new DailyLoad(0, 0, 0, 0);

  /**
   * The sample of some partitions whose commits have the same cost.
   *
   * @param committers how many of them commit separately
   */
  private record Source(
      List<TopicPartition> partitions, List<TableOutcome.DataFile> files, int committers) {}

  public double dollarsAMonth() {
    return 30 * (writes * RequestPrices.WRITE + reads * RequestPrices.READ);
  }

  private DailyLoad plus(double times, double moreWrites, double moreReads) {
    return new DailyLoad(records, files, writes + times * moreWrites, reads + times * moreReads);
  }

  private DailyLoad plus(DailyLoad other) {
    return new DailyLoad(
        records + other.records, files + other.files, writes + other.writes, reads + other.reads);
  }

  public static DailyLoad of(SinkSettings settings, Sample sample, List<TableOutcome> tables) {
    boolean sharesFiles = settings.format == TableFormat.ICEBERG;
    DailyLoad total = NONE;
    for (List<TableOutcome.DataFile> files :
        tables.stream()
            .flatMap(table -> table.files().stream())
            .collect(
                Collectors.groupingBy(
                    file ->
                        sharesFiles
                            ? file.commits().get(0).topic()
                            : file.commits().get(0).source()))
            .values()) {
      List<TopicPartition> partitions =
          files.stream()
              .flatMap(file -> file.commits().stream())
              .map(commit -> new TopicPartition(commit.topic(), commit.partition()))
              .distinct()
              .toList();
      long fed =
          tables.stream().filter(table -> !Collections.disjoint(table.files(), files)).count();
      total =
          total.plus(
              of(
                  settings,
                  sample,
                  new Source(partitions, files, Math.min(settings.taskCount, partitions.size())),
                  fed));
    }
    return total;
  }

  private static DailyLoad of(SinkSettings settings, Sample sample, Source source, long tables) {
    double rate =
        source.partitions.stream()
            .mapToDouble(partition -> sample.perDay().getOrDefault(partition, 0.0))
            .sum();
    if (rate == 0) return NONE;
    List<List<ConsumerRecord<byte[], byte[]>>> taken =
        source.partitions.stream()
            .map(partition -> requireNonNull(sample.records().get(partition)))
            .toList();
    double bytes =
        rate
            * source.files.stream().mapToLong(TableOutcome.DataFile::bytes).sum()
            / taken.stream().mapToInt(List::size).sum();
    long interval =
        LongStream.of(settings.maxAgeMillis, settings.intervalMillis, settings.scheduleMillis)
            .filter(millis -> millis > 0)
            .min()
            .orElse(Long.MAX_VALUE);
    double commits =
        Math.min(
            rate,
            DoubleStream.of(
                    source.committers * perDay(interval),
                    rate / settings.flushSize,
                    bytes / settings.fileBytes)
                .max()
                .orElseThrow());
    long sampled =
        taken.stream()
            .mapToLong(records -> Types.last(records).offset() - records.get(0).offset() + 1)
            .sum();
    double files = commits * filesInACommit(source, sampled, rate / commits);
    DailyLoad load =
        new DailyLoad(rate, files, Math.floor(bytes / files / settings.partBytes) * files, 0);
    return switch (settings.format) {
      case FOLDERS -> load.inFolders(settings, commits);
      case ICEBERG ->
          load.inIceberg(
              settings,
              commits,
              source.committers,
              tables,
              bytes / files * COMPRESSION < settings.wholeFileBytes);
    };
  }

  private static double perDay(long millis) {
    return (double) Sample.DAY_MILLIS / millis;
  }

  private DailyLoad inFolders(SinkSettings settings, double commits) {
    // An upload takes three writes. A commit is followed by an idle entry, and by a check of the
    // views.
    DailyLoad load = plus(files, 3, 0).plus(commits, 2, 2);
    if (settings.compactionEnabled)
      load = load.plus(perDay(settings.compactionMillis), 3, 2).plus(files, 0.5, 4);
    return load;
  }

  private DailyLoad inIceberg(
      SinkSettings settings, double commits, int tasks, long tables, boolean isSmall) {
    // Without a catalog, each load of the table and each commit to it lists its versions.
    int listings = settings.hasCatalog() ? 0 : 1;
    double snapshots = tables * Math.min(commits / tasks, perDay(settings.publishMillis));
    double merges =
        Math.max(
            commits / MAX_FILES_IN_A_MERGE,
            Math.min(commits / MIN_FILES_IN_A_MERGE, perDay(settings.compactionMillis)));
    return plus(files, isSmall ? 1 : 3, 4)
        .plus(commits, 1 + 2 * listings, 10)
        .plus(snapshots, 5 + 3 * listings, 10)
        .plus(tables * merges, 5 + 8 * listings, 20)
        .plus(merges * files / commits, 3, 5)
        .plus(tables * perDay(settings.compactionMillis), 4 * listings, 10);
  }

  /**
   * Estimates the files in one commit. Each file of the sample stands for a folder, and a commit
   * has a file there if it has any of that folder's rows.
   */
  private static double filesInACommit(Source source, long sampled, double recordsInACommit) {
    double commits = Math.max(source.committers, sampled / recordsInACommit);
    double touched = 0;
    for (TableOutcome.DataFile file : source.files) {
      long span = file.commits().stream().mapToLong(commit -> commit.last() - commit.first()).sum();
      double spanned = Math.min(commits, source.committers + span / recordsInACommit);
      touched += spanned * (1 - Math.pow(1 - 1 / spanned, (double) file.rows()));
    }
    return Math.max(1, touched / commits);
  }
}
