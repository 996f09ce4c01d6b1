package io.winnow.lake.commit;

import io.winnow.format.Documents;
import io.winnow.lake.store.NumberedLog;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.store.PendingFile;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.UUID;
import java.util.stream.Collectors;

/** One partition's commit log, and this process's turn as its writer. Not for several threads. */
public final class CommitLog {
  private static final int KEPT = 8;
  private final ObjectStore store;
  private final String topicsDir;
  private final Partition partition;
  private final NumberedLog log;
  private long number;
  private LogEntry entry = LogEntry.of("none", Progress.NONE);

  /** The topics folder is empty or ends in a slash. */
  public CommitLog(ObjectStore store, String topicsDir, Partition partition) {
    this(store, topicsDir, partition, KEPT);
  }

  public CommitLog(ObjectStore store, String topicsDir, Partition partition, int kept) {
    this.store = store;
    this.topicsDir = topicsDir;
    this.partition = partition;
    log =
        new NumberedLog(
            store,
            topicsDir + "_winnow/log/" + partition.topic() + "/" + partition.number() + "/",
            kept);
  }

  public static Set<Partition> partitions(ObjectStore store, String topicsDir) {
    String root = topicsDir + "_winnow/log/";
    return store.list(root).stream()
        .map(item -> item.key().substring(root.length()).split("/"))
        .filter(parts -> parts.length == 3 && parts[1].matches("\\d{1,9}"))
        .map(parts -> new Partition(parts[0], Integer.parseInt(parts[1])))
        .collect(Collectors.toCollection(TreeSet::new));
  }

  public Progress progress() {
    return entry.progress();
  }

  /** Reads the newest entry, if there is one, and changes nothing. */
  public Optional<LogEntry> read() {
    NumberedLog.Entry newest = log.newest();
    number = newest == null ? 0 : newest.number();
    entry =
        newest == null
            ? LogEntry.of("none", Progress.NONE)
            : Documents.read(log.url(number), newest.text(), LogEntry.class);
    return newest == null ? Optional.empty() : Optional.of(entry);
  }

  /**
   * Takes the partition over: finishes its last commit, fences its owner, and aborts that owner's
   * uploads.
   *
   * @param topicId empty if unknown
   */
  public Progress recover(String connector, String topicId) {
    // Uploads that start after the fence may be a successor's, so they are listed before it.
    List<ObjectStore.OpenUpload> orphans = orphans();
    read();
    checkOwner(connector);
    String known = progress().topicId();
    if (!known.isEmpty() && !topicId.isEmpty() && !known.equals(topicId))
      throw recreated("its id is " + topicId + ", but the commit log has " + known);
    publish();
    append(
        LogEntry.of("fence", progress().ownedBy(connector, topicId.isEmpty() ? known : topicId)));
    orphans.forEach(store::abort);
    return progress();
  }

  public CommitException recreated(String evidence) {
    return new CommitException(
        partition,
        "the topic seems to have been deleted and made again: "
            + evidence
            + ". To land the new topic beside the old files, stop the connector and reset its offsets (DELETE /connectors/{name}/offsets)");
  }

  private List<ObjectStore.OpenUpload> orphans() {
    return store.uploads(topicsDir).stream()
        .filter(
            upload -> {
              FileName name = FileName.parse(upload.key());
              return name != null
                  && name.partition().equals(partition)
                  && !name.compacted()
                  && isInTable(upload.key());
            })
        .toList();
  }

  /** Another topics folder may lie inside this one, with uploads that are not this log's. */
  private boolean isInTable(String key) {
    for (int slash = key.indexOf('/', topicsDir.length());
        slash > 0;
        slash = key.indexOf('/', slash + 1)) {
      if (key.startsWith(partition.topic() + "/", slash + 1)
          && !store
              .list(
                  key.substring(0, slash + 1)
                      + "_winnow/log/"
                      + partition.topic()
                      + "/"
                      + partition.number()
                      + "/")
              .isEmpty()) return false;
    }
    return true;
  }

  private void checkOwner(String connector) {
    String owner = progress().connector();
    if (!owner.isEmpty() && !owner.equals(connector)) {
      throw new CommitException(
          partition,
          "the commit log "
              + log.url(number)
              + " belongs to the connector "
              + Documents.quote(owner)
              + ". Use another topics.dir; or, if that connector is gone, hand the table over with: winnow repair TABLE --release");
    }
  }

  /**
   * Commits the files and makes them visible. If this throws, they may still come to be committed.
   */
  public void commit(Progress progress, List<PendingFile> files) {
    try {
      append(
          new LogEntry(
              "commit",
              UUID.randomUUID().toString(),
              progress,
              files.isEmpty() ? null : progress(),
              files));
    } catch (FencedException e) {
      files.forEach(file -> store.abort(file.open()));
      throw e;
    }
    publish();
  }

  /** Puts an entry after a commit, which frees its files to be compacted, or to expire. */
  public void supersede() {
    if (!entry.files().isEmpty()) append(LogEntry.of("idle", progress()));
  }

  /** Moves the partition to an offset, or with -1 to wherever the consumer group will stand. */
  public void reset(String connector, long offset) {
    read();
    checkOwner(connector);
    publish();
    append(LogEntry.of("reset", progress().ownedBy(connector, "").reset(offset)));
  }

  /** Replaces the progress of the entry that was read last. */
  public void repair(Progress progress) {
    append(LogEntry.of("repair", progress));
  }

  private void append(LogEntry next) {
    if (!log.append(number + 1, Documents.write(next))) throw new FencedException(partition);
    number++;
    entry = next;
  }

  private void publish() {
    for (PendingFile file : entry.files()) {
      if (file.complete(store)) continue;
      // A successor may have completed the file, and compaction or retention removed it since.
      if (log.last() > number) throw new FencedException(partition);
      throw new CommitException(
          partition,
          "the committed file "
              + store.url(file.key())
              + " cannot be completed: its upload is gone (a lifecycle rule may have removed it) or another writer took its key. To land its records again from Kafka, run: winnow repair TABLE");
    }
  }
}
