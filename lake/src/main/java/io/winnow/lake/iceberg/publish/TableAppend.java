package io.winnow.lake.iceberg.publish;

import static java.util.Objects.requireNonNull;

import io.winnow.format.Documents;
import io.winnow.format.file.ParquetFile;
import io.winnow.lake.commit.CommitException;
import io.winnow.lake.commit.CommittedFile;
import io.winnow.lake.commit.LostFile;
import io.winnow.lake.iceberg.catalog.IcebergChange;
import io.winnow.lake.iceberg.catalog.LoadedTable;
import io.winnow.lake.iceberg.catalog.TableName;
import io.winnow.lake.iceberg.schema.FileMetrics;
import io.winnow.lake.metadata.FieldIds;
import io.winnow.lake.store.ObjectStore;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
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
  private boolean movesMarks;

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
        .anyMatch(file -> !requireNonNull(file.iceberg()).uuid().equals(table.metadata().uuid()))) {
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

  void commit(Map<String, String> summary) {
    Map<String, String> properties = new HashMap<>();
    marks.forEach((topic, updated) -> properties.put(Marks.property(topic), updated.text()));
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
