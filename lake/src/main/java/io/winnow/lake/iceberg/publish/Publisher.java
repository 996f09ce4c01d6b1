package io.winnow.lake.iceberg.publish;

import static java.util.Objects.requireNonNull;

import io.winnow.format.Documents;
import io.winnow.lake.commit.CommitException;
import io.winnow.lake.commit.CommitLog;
import io.winnow.lake.commit.CommittedFile;
import io.winnow.lake.commit.LogEntry;
import io.winnow.lake.commit.Partition;
import io.winnow.lake.commit.Progress;
import io.winnow.lake.commit.PublishProgress;
import io.winnow.lake.commit.Receipt;
import io.winnow.lake.iceberg.catalog.IcebergCatalog;
import io.winnow.lake.iceberg.catalog.IcebergChange;
import io.winnow.lake.iceberg.catalog.IcebergException;
import io.winnow.lake.iceberg.catalog.LoadedTable;
import io.winnow.lake.iceberg.catalog.TableName;
import io.winnow.lake.metadata.TablePath;
import io.winnow.lake.store.ObjectStore;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CancellationException;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import org.apache.iceberg.ContentFileParser;
import org.apache.iceberg.DataFile;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Appends what the commit logs hold to their Iceberg tables. Any number may do so at once: each
 * reads a table's marks from the very state that it commits on, so nothing is appended twice. For
 * one thread.
 */
public final class Publisher {
  private static final Logger LOG = LoggerFactory.getLogger(Publisher.class);

  /** Is told of a table before a snapshot is made, and returns more entries for its summary. */
  public interface Preparation {
    Map<String, String> before(TableName name, LoadedTable table);
  }

  /** A log's progress without a commit that is still its newest entry. */
  private record Settled(long newest, Progress progress) {}

  private final ObjectStore store;
  private final String topicsDir;
  private final String connector;
  private final IcebergCatalog catalog;
  private final Preparation preparation;
  private final Map<Partition, Settled> seen = new HashMap<>();
  private boolean missedALog;

  public Publisher(
      String topicsDir, String connector, IcebergCatalog catalog, Preparation preparation) {
    this.topicsDir = topicsDir;
    this.connector = connector;
    this.catalog = catalog;
    this.preparation = preparation;
    store = catalog.io().store();
  }

  /**
   * Gives each table one snapshot, if it has new files. A table that fails holds back no other; its
   * failure is thrown at the end.
   *
   * @param topic empty for all of the connector's
   * @param watermark one that was stored before this call, so that the logs have all that it
   *     promises
   * @param receipts is given each topic's receipt
   */
  public void publish(
      String topic, @Nullable Long watermark, BiConsumer<String, Receipt> receipts) {
    missedALog = false;
    Map<String, Receipt> before = new TreeMap<>();
    List<WaitingCommit> waiting = new ArrayList<>();
    CommitLog.newestNumbers(store, topicsDir, topic)
        .forEach(
            (partition, number) -> {
              Progress progress = settled(partition, number);
              PublishProgress publishing = progress.publishing();
              if (publishing == null || !progress.connector().equals(connector)) return;
              long through =
                  before
                      .computeIfAbsent(
                          partition.topic(), name -> Receipt.load(store, topicsDir, name))
                      .through(publishing);
              commits(partition, progress, through)
                  .forEach(
                      (at, entry) ->
                          waiting.add(
                              new WaitingCommit(
                                  partition,
                                  publishing.log(),
                                  at,
                                  entry,
                                  !entry.progress().generation().equals(progress.generation()))));
            });
    Map<TableName, Set<WaitingCommit>> byTable = new LinkedHashMap<>();
    for (WaitingCommit commit : waiting)
      commit
          .entry()
          .files()
          .forEach(
              file ->
                  byTable
                      .computeIfAbsent(
                          WaitingCommit.tableOf(file, topicsDir), name -> new LinkedHashSet<>())
                      .add(commit));
    Set<WaitingCommit> failed = new HashSet<>();
    RuntimeException failure = null;
    for (Map.Entry<TableName, Set<WaitingCommit>> table : byTable.entrySet()) {
      try {
        catalog.change(
            table.getKey(),
            found ->
                append(
                    table.getKey(),
                    found.orElse(null),
                    table.getValue(),
                    missedALog ? null : watermark));
      } catch (CancellationException e) {
        throw e;
      } catch (RuntimeException e) {
        failed.addAll(table.getValue());
        if (failure == null || IcebergException.mayPass(failure)) failure = e;
      }
    }
    before.forEach((name, old) -> receipts.accept(name, acknowledge(name, old, waiting, failed)));
    if (failure != null) throw failure;
  }

  /**
   * The newest entry's files may be invisible still, or be taken back by a repair. So they wait.
   */
  private Progress settled(Partition partition, long newest) {
    Settled known = seen.get(partition);
    if (known != null && known.newest == newest) return known.progress;
    LogEntry entry = new CommitLog(store, topicsDir, partition).at(newest).orElse(null);
    missedALog |= entry == null;
    if (entry == null) return Progress.NONE;
    Progress progress = entry.settled();
    seen.put(partition, new Settled(newest, progress));
    return progress;
  }

  private Map<Long, LogEntry> commits(Partition partition, Progress progress, long through) {
    CommitLog log = new CommitLog(store, topicsDir, partition);
    Map<Long, LogEntry> commits = new TreeMap<>();
    if (log.walkCommits(through, progress, commits::put)) return commits;
    // Entries are pruned only once a later one says that they are published.
    PublishProgress now = log.read().map(entry -> entry.progress().publishing()).orElse(null);
    if (now != null
        && now.log().equals(requireNonNull(progress.publishing()).log())
        && now.published() <= through)
      throw new CommitException(
          partition,
          "entries of its commit log were removed before their files were published. Stop the connector, remove the rest of that log, and run: winnow repair TABLE");
    seen.remove(partition);
    missedALog = true;
    return Map.of();
  }

  private Receipt acknowledge(
      String topic, Receipt old, List<WaitingCommit> waiting, Set<WaitingCommit> failed) {
    Map<String, Long> logs = new TreeMap<>(old.logs());
    Set<String> stuck = new HashSet<>();
    for (WaitingCommit commit : waiting) {
      if (failed.contains(commit)) stuck.add(commit.log());
      if (commit.partition().topic().equals(topic) && !stuck.contains(commit.log()))
        logs.put(commit.log(), commit.number());
    }
    Receipt receipt = new Receipt(logs);
    if (!receipt.equals(old)) receipt.save(store, topicsDir, topic);
    return receipt;
  }

  private List<CommittedFile> own(TableName name, WaitingCommit commit) {
    return commit.entry().files().stream()
        .filter(file -> WaitingCommit.tableOf(file, topicsDir).equals(name))
        .toList();
  }

  /** Returns the number of files that it added. */
  private int append(
      TableName name,
      @Nullable LoadedTable table,
      Set<WaitingCommit> commits,
      @Nullable Long watermark) {
    Map<String, Marks> marks = new TreeMap<>();
    List<DataFile> files = new ArrayList<>();
    for (WaitingCommit commit : commits) {
      List<CommittedFile> own = own(name, commit);
      if (table == null
          || own.stream()
              .anyMatch(
                  file -> !requireNonNull(file.iceberg()).uuid().equals(table.metadata().uuid()))) {
        passOver(
            commit,
            "its files are for the Iceberg table "
                + Documents.quote(name.toString())
                + ", which has been dropped since");
        continue;
      }
      Marks known =
          marks.computeIfAbsent(commit.partition().topic(), topic -> Marks.of(table, topic));
      if (commit.number() <= known.entry(commit.log())) continue;
      long first =
          own.stream()
              .mapToLong(file -> requireNonNull(file.content()).offsets().min())
              .min()
              .orElseThrow();
      if (known.logs().entrySet().stream()
          .anyMatch(
              other ->
                  !other.getKey().equals(commit.log())
                      && other.getValue().isOfSameRecords(commit.mark())
                      && other.getValue().next() > first)) {
        passOver(
            commit,
            "its commit log was started anew, and the Iceberg table "
                + Documents.quote(name.toString())
                + " has offset "
                + first
                + " already");
        continue;
      }
      known.logs().put(commit.log(), commit.mark());
      own.forEach(
          file ->
              files.add(
                  (DataFile)
                      ContentFileParser.fromJson(
                          requireNonNull(file.iceberg()).file(), table.metadata().specsById())));
    }
    if (table == null) return 0;
    if (files.isEmpty()) {
      table.checkHint();
      return 0;
    }
    TableName home =
        new TableName(
            name.identifier(),
            name.identifier().isEmpty()
                ? name.folder()
                : table
                    .home()
                    .map(TablePath::folder)
                    .orElse(topicsDir + own(name, commits.iterator().next()).get(0).table() + "/"));
    Optional<LoadedTable> renamed = InsertedRows.endCompleteness(catalog, home, table);
    if (renamed.isPresent()) return append(name, renamed.orElseThrow(), commits, watermark);
    Map<String, String> properties = new HashMap<>();
    marks.forEach((topic, updated) -> properties.put(Marks.property(topic), updated.text()));
    Map<String, String> summary = new HashMap<>(preparation.before(home, table));
    summary.put(LoadedTable.APPENDED, "true");
    summary.putAll(ValidThrough.entry(table, watermark));
    table.commit(
        new IcebergChange.Append(
            files.stream().<Supplier<DataFile>>map(file -> () -> file).toList(),
            summary,
            properties));
    LOG.info(
        "Published {} rows in {} files to {}",
        files.stream().mapToLong(DataFile::recordCount).sum(),
        files.size(),
        name);
    return files.size();
  }

  /**
   * A commit that can never be published is given up only when an operator has moved the offsets.
   */
  private static void passOver(WaitingCommit commit, String reason) {
    if (!commit.isReset())
      throw new CommitException(
          commit.partition(),
          "a commit cannot be published: "
              + reason
              + ". Stop the connector, and set its offsets to where it should go on (PATCH /connectors/{name}/offsets)");
    LOG.warn(
        "A commit of {} from before its offsets were set is not published: {}",
        commit.partition(),
        reason);
  }

  /** As {@link #publish}, but also through the logs that were pruned while they were read. */
  public void publishAll(String topic) {
    do {
      publish(topic, null, (name, receipt) -> {});
    } while (missedALog);
  }
}
