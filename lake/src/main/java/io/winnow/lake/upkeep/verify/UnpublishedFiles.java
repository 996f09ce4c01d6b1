package io.winnow.lake.upkeep.verify;

import static java.util.Objects.requireNonNull;

import io.winnow.lake.commit.CommitLog;
import io.winnow.lake.commit.CommitLogs;
import io.winnow.lake.commit.LoggedFile;
import io.winnow.lake.commit.PublishReceipt;
import io.winnow.lake.commit.UnpublishedCommit;
import io.winnow.lake.commit.UnpublishedCommits;
import io.winnow.lake.origin.Origin;
import io.winnow.lake.origin.Partition;
import io.winnow.lake.store.ObjectStore;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** The files that are committed, but not known to be published to their tables. */
public record UnpublishedFiles(List<UnpublishedFiles.UnpublishedFile> files) {
  /**
   * One partition's rows in an unpublished file.
   *
   * @param table the name of its table's folder
   */
  public record UnpublishedFile(String key, String table, Origin origin) {
    public Origin.Commit commit() {
      return requireNonNull(origin.commit());
    }
  }

  /**
   * Collects the unpublished files of logs that have been read. If an entry is pruned in the
   * meantime, its files are in any later snapshot.
   */
  public static UnpublishedFiles in(ObjectStore store, Collection<CommitLog> logs) {
    List<UnpublishedFile> found = new ArrayList<>();
    logs.stream()
        .filter(log -> log.progress().publishing() != null)
        .collect(
            Collectors.groupingBy(
                log -> List.of(log.topicsDir(), log.partition().topic()),
                LinkedHashMap::new,
                Collectors.toList()))
        .forEach(
            (place, ofTopic) -> {
              PublishReceipt receipt = PublishReceipt.load(store, place.get(0), place.get(1));
              for (UnpublishedCommit commit :
                  new UnpublishedCommits(ofTopic, receipt, any -> true).commits())
                for (LoggedFile file : commit.files())
                  for (Origin origin : file.origins())
                    if (commit.parts().containsKey(requireNonNull(origin.commit()).source()))
                      found.add(new UnpublishedFile(file.key(), file.file().table(), origin));
            });
    return new UnpublishedFiles(found);
  }

  public UnpublishedFiles only(Predicate<UnpublishedFile> wanted) {
    return new UnpublishedFiles(files.stream().filter(wanted).toList());
  }

  /** Returns the number of files. */
  public long count() {
    return files.stream().map(UnpublishedFile::key).distinct().count();
  }

  public long commitsOf(Partition partition) {
    return files.stream()
        .map(UnpublishedFile::commit)
        .filter(commit -> commit.source().equals(partition))
        .map(commit -> List.of(commit.generation(), commit.next()))
        .distinct()
        .count();
  }

  /**
   * Returns the keys of the files that are gone from the store, although these logs still count
   * them as unpublished.
   */
  public List<String> lost(ObjectStore store, Collection<CommitLog> logs) {
    List<String> gone =
        new ArrayList<>(
            files.stream()
                .map(UnpublishedFile::key)
                .distinct()
                .filter(key -> store.head(key) == null)
                .toList());
    if (gone.isEmpty()) return gone;
    // In the meantime a file may have been published, merged and expired, so we read the logs
    // again.
    List<CommitLog> now = logs.stream().map(CommitLog::reopen).toList();
    CommitLogs.read(now);
    gone.retainAll(
        in(store, now).files.stream().map(UnpublishedFile::key).collect(Collectors.toSet()));
    return gone;
  }
}
