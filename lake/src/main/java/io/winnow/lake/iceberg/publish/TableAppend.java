package io.winnow.lake.iceberg.publish;

import static java.util.Objects.requireNonNull;

import io.winnow.format.Documents;
import io.winnow.format.file.ParquetFile;
import io.winnow.lake.commit.CommitException;
import io.winnow.lake.commit.CommittedFile;
import io.winnow.lake.commit.LoggedFile;
import io.winnow.lake.commit.LostFile;
import io.winnow.lake.commit.UnpublishedCommit;
import io.winnow.lake.iceberg.catalog.IcebergChange;
import io.winnow.lake.iceberg.catalog.IcebergException;
import io.winnow.lake.iceberg.catalog.LoadedTable;
import io.winnow.lake.iceberg.catalog.PublishedOffsets;
import io.winnow.lake.iceberg.catalog.TableName;
import io.winnow.lake.iceberg.schema.FileMetrics;
import io.winnow.lake.iceberg.upsert.ChangeList;
import io.winnow.lake.iceberg.upsert.KeyedCommit;
import io.winnow.lake.iceberg.upsert.UpsertAppliers;
import io.winnow.lake.metadata.FieldIds;
import io.winnow.lake.origin.Partition;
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

/** Builds the snapshot that adds some unpublished commits to one loaded table. */
final class TableAppend {
  private static final Logger LOG = LoggerFactory.getLogger(TableAppend.class);

  private final TableName home;
  private final LoadedTable table;
  private final Map<String, PublishedOffsets> publishedOffsets = new TreeMap<>();
  private final List<CommittedFile> files = new ArrayList<>();
  private final List<KeyedCommit> keyed = new ArrayList<>();
  private boolean advancesOffsets;

  /**
   * The logs in which a commit was skipped. Later commits of the same generation depend on it, so
   * they are skipped too.
   */
  private final Set<String> logsWithSkippedCommit = new HashSet<>();

  TableAppend(TableName home, LoadedTable table) {
    this.home = home;
    this.table = table;
  }

  /**
   * Adds a commit's files for this table, unless they are already published. Each partition's
   * commits must be added in order.
   *
   * @return the partitions that have lost a file. If there are any, the commit is not added, and no
   *     later commit of its partitions may be.
   */
  Map<Partition, LostFile> add(UnpublishedCommit commit, List<LoggedFile> own) {
    List<UnpublishedCommit.Part> parts = commit.partsIn(own);
    if (own.stream()
        .anyMatch(
            file ->
                !precedesTable(file)
                    && !requireNonNull(file.file().iceberg())
                        .uuid()
                        .equals(table.metadata().uuid()))) {
      skipForDroppedTable(parts, home);
      return Map.of();
    }
    if (isPublished(parts) || skipsAsDuplicate(parts, own)) return Map.of();

    ObjectStore store = table.io().store();
    Map<Boolean, List<LoggedFile>> isThere =
        own.stream().collect(Collectors.partitioningBy(file -> store.head(file.key()) != null));
    List<LoggedFile> gone = requireNonNull(isThere.get(false));
    Optional<LoggedFile> list =
        own.stream().filter(file -> ChangeList.isChangeList(file.file())).findFirst();
    if (list.isPresent()) addKeyed(commit, own, list.orElseThrow(), gone);
    else {
      Map<Partition, LostFile> lost = lostIn(commit, gone);
      if (!lost.isEmpty()) return lost;
      requireNonNull(isThere.get(true)).forEach(file -> files.add(file.file()));
    }
    for (UnpublishedCommit.Part part : parts)
      offsetsOf(part).byLogId().put(part.log(), PublishedOffsets.LastCommit.of(part));
    advancesOffsets = true;
    return Map.of();
  }

  private PublishedOffsets offsetsOf(UnpublishedCommit.Part part) {
    return publishedOffsets.computeIfAbsent(
        part.partition().topic(), topic -> PublishedOffsets.of(table, topic));
  }

  /** A commit is published whole, so any of its parts tells. */
  boolean isPublished(List<UnpublishedCommit.Part> parts) {
    return parts.stream()
        .anyMatch(part -> part.number() <= offsetsOf(part).lastEntryOf(part.log()));
  }

  /** Skips a commit whose records the table already has from an earlier log. */
  private boolean skipsAsDuplicate(List<UnpublishedCommit.Part> parts, List<LoggedFile> own) {
    Map<Integer, Long> firstOffsets = new HashMap<>();
    own.forEach(
        file ->
            file.commits()
                .forEach(
                    commit -> firstOffsets.merge(commit.partition(), commit.first(), Math::min)));
    Map<Integer, UnpublishedCommit.Part> byPartition =
        parts.stream().collect(Collectors.toMap(part -> part.partition().number(), part -> part));
    for (Map.Entry<String, PublishedOffsets.LastCommit> other :
        offsetsOf(parts.get(0)).byLogId().entrySet()) {
      UnpublishedCommit.Part part = byPartition.get(other.getValue().partition());
      if (part == null
          || other.getKey().equals(part.log())
          || !other.getValue().coversSamePartition(PublishedOffsets.LastCommit.of(part))) continue;
      long first = requireNonNull(firstOffsets.get(part.partition().number()));
      if (other.getValue().nextOffset() <= first) continue;
      skip(
          parts,
          "its commit log was started anew, and the Iceberg table "
              + Documents.quote(home.toString())
              + " has offset "
              + first
              + " of "
              + part.partition()
              + " already");
      return true;
    }
    return false;
  }

  private Map<Partition, LostFile> lostIn(UnpublishedCommit commit, List<LoggedFile> gone) {
    Map<Partition, LostFile> lost = new TreeMap<>();
    for (LoggedFile file : gone) {
      String url = table.io().store().url(file.key());
      for (UnpublishedCommit.Part part : commit.partsIn(List.of(file)))
        if (part.isReset()) skip(List.of(part), url + " has been removed");
        else if (!part.isBeingRewound())
          lost.putIfAbsent(
              part.partition(),
              new LostFile(url, home.identifier(), home.folder(), part.number(), part.commit()));
    }
    return lost;
  }

  /** Whether the file is a list of deletes that arrived before the table existed. */
  static boolean precedesTable(LoggedFile file) {
    return requireNonNull(file.file().iceberg()).uuid().isEmpty();
  }

  /** Adds a commit of upserts. Upserts cannot be rewound, so a lost file needs an operator. */
  private void addKeyed(
      UnpublishedCommit commit, List<LoggedFile> own, LoggedFile list, List<LoggedFile> gone) {
    List<UnpublishedCommit.Part> parts = commit.partsIn(own);
    List<UnpublishedCommit.Part> notReset = parts.stream().filter(part -> !part.isReset()).toList();
    if (!gone.isEmpty() && !notReset.isEmpty())
      throw new StoreException(
          StoreException.Reason.NOT_FOUND,
          notReset.get(0).partition()
              + ": "
              + table.io().store().url(gone.get(0).key())
              + " was removed before it was published. Stop the connector, and set the offsets (PATCH /connectors/{name}/offsets): "
              + notReset.stream()
                  .map(part -> part.partition() + " to " + part.commit().start())
                  .collect(Collectors.joining(", ")),
          null);
    List<String> generations =
        parts.stream().map(part -> part.log() + part.commit().generation()).toList();
    if (!gone.isEmpty() || generations.stream().anyMatch(logsWithSkippedCommit::contains)) {
      logsWithSkippedCommit.addAll(generations);
      skip(parts, "a file of it, or of one before it, has been removed");
    } else if (table.isKeyed()) {
      FileMetrics metrics = new FileMetrics(table.metadata());
      Map<Integer, Supplier<DataFile>> data = new TreeMap<>();
      Set<String> keys = own.stream().map(LoggedFile::key).collect(Collectors.toSet());
      for (int i = 0; i < commit.files().size(); i++) {
        CommittedFile file = commit.files().get(i).file();
        if (keys.contains(file.data().key()) && !ChangeList.isChangeList(file))
          data.put(i, () -> describe(file, metrics));
      }
      keyed.add(new KeyedCommit(commit, data, list.key(), ChangeList.changesIn(list.file())));
    } else if (own.size() > 1)
      throw new IcebergException(
          home.toString(),
          "has lost its property "
              + LoadedTable.KEY
              + " while changes waited for it. Set it again");
  }

  /**
   * Whether a commit must wait for the next snapshot. A snapshot holds either appends or upserts,
   * and both can be waiting after a connector has changed its mode.
   */
  boolean needsNextSnapshot(List<LoggedFile> own) {
    return own.stream().anyMatch(file -> ChangeList.isChangeList(file.file()))
        ? !files.isEmpty()
        : !keyed.isEmpty();
  }

  /**
   * Whether a part was published only so that it could be rewound. No receipt may then tell its
   * task that it is published.
   */
  boolean wasRewound(UnpublishedCommit.Part part) {
    PublishedOffsets.LastCommit last = offsetsOf(part).byLogId().get(part.log());
    return last != null && last.rewound() && part.number() <= last.entry();
  }

  /**
   * Whether there is anything to commit. Even a snapshot without files is needed if it advances the
   * offsets, because that stops a stalled publisher from adding lost files.
   */
  boolean isNeeded() {
    return advancesOffsets;
  }

  void commit(Map<String, String> summary, UpsertAppliers appliers) {
    Map<String, String> properties = new HashMap<>();
    publishedOffsets.forEach(
        (topic, updated) -> properties.put(PublishedOffsets.property(topic), updated.text()));
    if (!keyed.isEmpty()) {
      appliers.apply(home, table, keyed, summary, properties);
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

  static void skipForDroppedTable(List<UnpublishedCommit.Part> parts, TableName name) {
    skip(
        parts,
        "its files are for the Iceberg table "
            + Documents.quote(name.toString())
            + ", which has been dropped since");
  }

  /**
   * Skips a commit that can never be published. That is allowed only after an operator has reset
   * the offsets; otherwise this throws.
   */
  private static void skip(List<UnpublishedCommit.Part> parts, String reason) {
    for (UnpublishedCommit.Part part : parts)
      if (!part.isReset())
        throw new CommitException(
            part.partition(),
            "a commit cannot be published: "
                + reason
                + ". Stop the connector, and set its offsets to where it should go on (PATCH /connectors/{name}/offsets)");
    LOG.warn(
        "A commit of {} from before its offsets were set is not published whole: {}",
        parts.stream().map(UnpublishedCommit.Part::partition).toList(),
        reason);
  }
}
