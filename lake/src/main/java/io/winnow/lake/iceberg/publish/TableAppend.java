package io.winnow.lake.iceberg.publish;

import static java.util.Objects.requireNonNull;

import io.winnow.format.Documents;
import io.winnow.format.file.ParquetFile;
import io.winnow.lake.commit.CommitException;
import io.winnow.lake.commit.CommittedFile;
import io.winnow.lake.commit.LogEntry;
import io.winnow.lake.commit.LostFile;
import io.winnow.lake.iceberg.catalog.IcebergChange;
import io.winnow.lake.iceberg.catalog.IcebergException;
import io.winnow.lake.iceberg.catalog.LoadedTable;
import io.winnow.lake.iceberg.catalog.Marks;
import io.winnow.lake.iceberg.catalog.TableName;
import io.winnow.lake.iceberg.schema.FileMetrics;
import io.winnow.lake.iceberg.upsert.ChangeList;
import io.winnow.lake.iceberg.upsert.KeyedCommit;
import io.winnow.lake.iceberg.upsert.Mirrors;
import io.winnow.lake.metadata.FieldIds;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.store.StoreException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.apache.iceberg.ContentFileParser;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DataFiles;
import org.apache.parquet.format.FileMetaData;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The one snapshot that adds some waiting commits to a table as it was loaded. */
final class TableAppend {
  private static final Logger LOG = LoggerFactory.getLogger(TableAppend.class);

  private final TableName home;
  private final LoadedTable table;
  private final Map<String, Marks> marks = new TreeMap<>();
  private final List<CommittedFile> files = new ArrayList<>();
  private final List<KeyedCommit> keyed = new ArrayList<>();
  private boolean movesMarks;

  /** The logs that have had a commit passed over, on which their later ones of that time build. */
  private final Set<String> broken = new HashSet<>();

  TableAppend(TableName home, LoadedTable table) {
    this.home = home;
    this.table = table;
  }

  /**
   * Adds a commit's files for this table, unless the table has had them. A log's commits must come
   * in order.
   *
   * @return a file that is lost. The commit is then not added, and no later one of its log may be.
   */
  Optional<LostFile> add(WaitingCommit commit, List<CommittedFile> own) {
    if (own.stream()
        .anyMatch(
            file ->
                !isBeforeAnyTable(file)
                    && !requireNonNull(file.iceberg()).uuid().equals(table.metadata().uuid()))) {
      passOverForDropped(commit, home);
      return Optional.empty();
    }
    Marks known =
        marks.computeIfAbsent(commit.partition().topic(), topic -> Marks.of(table, topic));
    if (commit.number() <= known.entry(commit.log())) return Optional.empty();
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
              + Documents.quote(home.toString())
              + " has offset "
              + first
              + " already");
      return Optional.empty();
    }
    ObjectStore store = table.io().store();
    Map<Boolean, List<CommittedFile>> isThere =
        own.stream()
            .collect(Collectors.partitioningBy(file -> store.head(file.data().key()) != null));
    Optional<CommittedFile> list = own.stream().filter(ChangeList::is).findFirst();
    if (list.isPresent()) {
      addKeyed(commit, own, list.orElseThrow(), requireNonNull(isThere.get(false)));
      known.logs().put(commit.log(), commit.mark());
      movesMarks = true;
      return Optional.empty();
    }
    for (CommittedFile gone : requireNonNull(isThere.get(false))) {
      String url = store.url(gone.data().key());
      if (commit.isReset()) passOver(commit, url + " has been removed");
      else if (!commit.isTakenBack())
        return Optional.of(
            new LostFile(
                url,
                home.identifier(),
                home.folder(),
                commit.number(),
                commit.entry().commitOf(commit.partition(), 0)));
    }
    known.logs().put(commit.log(), commit.mark());
    movesMarks = true;
    files.addAll(requireNonNull(isThere.get(true)));
    return Optional.empty();
  }

  /** A list of deletes that came before any row. */
  static boolean isBeforeAnyTable(CommittedFile file) {
    return requireNonNull(file.iceberg()).uuid().isEmpty();
  }

  /** Changes cannot be taken back, so a file that is lost needs an operator. */
  private void addKeyed(
      WaitingCommit commit, List<CommittedFile> own, CommittedFile list, List<CommittedFile> gone) {
    String generation = commit.log() + commit.entry().progress().generation();
    if (!gone.isEmpty() && !commit.isReset())
      throw new StoreException(
          StoreException.Reason.NOT_FOUND,
          commit.partition()
              + ": "
              + table.io().store().url(gone.get(0).data().key())
              + " was removed before it was published. Stop the connector, and set this partition's offset to "
              + LogEntry.firstOffset(commit.entry().files())
              + " (PATCH /connectors/{name}/offsets)",
          null);
    if (!gone.isEmpty()) broken.add(generation);
    if (broken.contains(generation))
      passOver(commit, "a file of it, or of one before it, has been removed");
    else if (table.isKeyed()) {
      FileMetrics metrics = new FileMetrics(table.metadata());
      Map<Integer, Supplier<DataFile>> data = new TreeMap<>();
      List<CommittedFile> all = commit.entry().files();
      Set<String> keys = own.stream().map(file -> file.data().key()).collect(Collectors.toSet());
      for (int i = 0; i < all.size(); i++) {
        CommittedFile file = all.get(i);
        if (keys.contains(file.data().key()) && !ChangeList.is(file))
          data.put(i, () -> describe(file, metrics));
      }
      keyed.add(
          new KeyedCommit(
              commit.partition(),
              commit.number(),
              data,
              list.data().key(),
              ChangeList.changesIn(list),
              commit.isReset()));
    } else if (own.size() > 1)
      throw new IcebergException(
          home.toString(),
          "has lost its property "
              + LoadedTable.KEY
              + " while changes waited for it. Set it again");
  }

  /**
   * Whether a commit must wait for the next snapshot. One has either appends or upserts, where a
   * connector has changed its mode.
   */
  boolean cannotTake(List<CommittedFile> own) {
    return own.stream().anyMatch(ChangeList::is) ? !files.isEmpty() : !keyed.isEmpty();
  }

  /**
   * Whether the table has had a commit only to take it back. No receipt may then tell its task that
   * it is published.
   */
  boolean hasTakenBack(WaitingCommit commit) {
    Marks.Mark mark =
        marks
            .computeIfAbsent(commit.partition().topic(), topic -> Marks.of(table, topic))
            .logs()
            .get(commit.log());
    return mark != null && mark.takenBack() && commit.number() <= mark.entry();
  }

  /** A snapshot without files still keeps a stalled publisher from adding those that are lost. */
  boolean isNeeded() {
    return movesMarks;
  }

  void commit(Map<String, String> summary, Mirrors mirrors) {
    Map<String, String> properties = new HashMap<>();
    marks.forEach((topic, updated) -> properties.put(Marks.property(topic), updated.text()));
    if (!keyed.isEmpty()) {
      mirrors.apply(home, table, keyed, summary, properties);
      LOG.info(
          "Published {} changes to {}", keyed.stream().mapToLong(KeyedCommit::changes).sum(), home);
      return;
    }
    FileMetrics metrics = new FileMetrics(table.metadata());
    table.commit(
        new IcebergChange.Append(
            files.stream().<Supplier<DataFile>>map(file -> () -> describe(file, metrics)).toList(),
            summary,
            properties));
    LOG.info(
        "Published {} rows in {} files to {}",
        files.stream().mapToLong(file -> requireNonNull(file.content()).rows()).sum(),
        files.size(),
        home);
  }

  private DataFile describe(CommittedFile file, FileMetrics metrics) {
    DataFile listed =
        (DataFile)
            ContentFileParser.fromJson(
                requireNonNull(file.iceberg()).file(), table.metadata().specsById());
    if (listed.valueCounts() != null) return listed;
    FileMetaData footer =
        new ParquetFile(table.io().store().source(file.data().key(), file.data().size())).footer();
    return DataFiles.builder(table.metadata().spec(listed.specId()))
        .copy(listed)
        .withMetrics(metrics.of(footer, FileMetrics.columns(footer, FieldIds.NONE)))
        .build();
  }

  static void passOverForDropped(WaitingCommit commit, TableName name) {
    passOver(
        commit,
        "its files are for the Iceberg table "
            + Documents.quote(name.toString())
            + ", which has been dropped since");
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
        "A commit of {} from before its offsets were set is not published whole: {}",
        commit.partition(),
        reason);
  }
}
