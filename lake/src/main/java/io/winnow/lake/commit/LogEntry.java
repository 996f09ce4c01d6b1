package io.winnow.lake.commit;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonIgnore;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.winnow.format.Documents;
import io.winnow.lake.compat.OldLogEntries;
import io.winnow.lake.origin.Origin;
import io.winnow.lake.origin.Partition;
import io.winnow.lake.store.PendingFile;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * One entry of a partition's own log. Keys are absolute in memory. They are stored relative to the
 * topics folder, so that a copy of the table opens wherever it is.
 *
 * @param kind commit, fence, idle, move, reset, repair or rewind; it is only for people who read
 *     the log
 * @param previous the nonce of the preceding entry, or empty if that is not known
 * @param before for a commit with files, the progress that a repair would restore
 */
public record LogEntry(
    @JsonProperty("kind") String kind,
    @JsonProperty("nonce") String nonce,
    @JsonProperty("previous") String previous,
    @JsonProperty("progress") PartitionProgress progress,
    @JsonProperty("before") @JsonSetter(nulls = Nulls.SET) @Nullable PartitionProgress before,
    @JsonProperty("counts") Counts counts,
    @JsonProperty("files") @JsonSetter(contentNulls = Nulls.FAIL) List<CommittedFile> files) {

  private static final int VERSION = 2;

  /** The version of an entry that lists a file written with a single PUT. */
  private static final int WHOLE_FILES_VERSION = 3;

  /** The version of the entry that seals a log. Releases that know no topic's log refuse it. */
  private static final int MOVED_VERSION = 4;

  /** The state of a log before its first entry. */
  static final LogEntry NONE =
      new LogEntry("none", "", "", PartitionProgress.NONE, null, Counts.NONE, List.of());

  /** Returns a following entry that has no files. */
  LogEntry next(String nextKind, PartitionProgress newProgress) {
    return new LogEntry(
        nextKind, UUID.randomUUID().toString(), nonce, newProgress, null, Counts.NONE, List.of());
  }

  LogEntry nextCommit(PartitionProgress newProgress, Counts newCounts, List<CommittedFile> added) {
    return new LogEntry(
        "commit",
        UUID.randomUUID().toString(),
        nonce,
        newProgress.withCommit(progress, newCounts, firstOffset(added)),
        added.isEmpty() ? null : progress,
        newCounts,
        added);
  }

  /** Returns the lowest offset in the files, or -1 if there are none. */
  private static long firstOffset(List<CommittedFile> files) {
    return files.stream()
        .mapToLong(file -> requireNonNull(file.content()).offsets().min())
        .min()
        .orElse(-1);
  }

  /** Returns the commit's files with their origins, as their footers have them. */
  List<LoggedFile> loggedFiles(Partition partition) {
    PartitionProgress start = requireNonNull(before);
    long firstOffset = firstOffset(files);
    List<LoggedFile> logged = new ArrayList<>();
    for (CommittedFile file : files) {
      CommittedFile.Content content = requireNonNull(file.content());
      Origin.Commit commit =
          new Origin.Commit(
              partition.topic(),
              partition.number(),
              start.generation(),
              start.lastDataCommitOffset(),
              start.lastDataCommitTime(),
              firstOffset,
              progress.nextOffset(),
              progress.lastDataCommitTime(),
              logged.size(),
              files.size(),
              content.offsets().min(),
              content.offsets().max());
      logged.add(new LoggedFile(file, List.of(new Origin("", content.rows(), commit))));
    }
    return logged;
  }

  /** Whether the entry has no upload to complete. A repair can never roll such an entry back. */
  @JsonIgnore
  public boolean isFinal() {
    return uploads().isEmpty();
  }

  /**
   * Returns the progress that is certainly visible. While an entry is the newest, its uploads may
   * be incomplete, so its own files are left out.
   */
  public PartitionProgress confirmedProgress() {
    return before == null || isFinal() ? progress : before;
  }

  /** Whether a stored entry may contain the minimum and maximum values of columns. */
  static boolean hasBounds(String text) {
    return text.contains("\"lower-bounds\"") || text.contains("\"columns\":[{");
  }

  LogEntry withoutStatistics() {
    return withFiles(CommittedFile::withoutStatistics);
  }

  public List<PendingFile> uploads() {
    return files.stream().flatMap(file -> file.uploads().stream()).toList();
  }

  String text(String topicsDir) {
    return Documents.write(
        withFiles(file -> file.relativeTo(topicsDir)),
        progress.hasMoved()
            ? MOVED_VERSION
            : files.stream().anyMatch(file -> file.data().wasPutWhole())
                ? WHOLE_FILES_VERSION
                : VERSION);
  }

  static LogEntry parse(String name, String text, String topicsDir, Partition partition) {
    ObjectNode json =
        Documents.interpret(
            name,
            () ->
                OldLogEntries.upgrade(
                    Documents.read(
                        name,
                        OldLogEntries.withoutOversizedStatistics(text, CommittedFile.STATISTICS),
                        MOVED_VERSION),
                    topicsDir,
                    partition.topic()));
    return Documents.bind(name, json, LogEntry.class).withFiles(file -> file.resolvedIn(topicsDir));
  }

  private LogEntry withFiles(UnaryOperator<CommittedFile> change) {
    return new LogEntry(
        kind, nonce, previous, progress, before, counts, files.stream().map(change).toList());
  }
}
