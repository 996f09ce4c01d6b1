package io.winnow.connect.sink;

import static java.util.Objects.requireNonNull;

import io.winnow.connect.config.SinkSettings;
import io.winnow.connect.partition.Folders;
import io.winnow.format.avro.AvroInput;
import io.winnow.format.input.Row;
import io.winnow.lake.commit.CommitLog;
import io.winnow.lake.commit.FileName;
import io.winnow.lake.commit.Origin;
import io.winnow.lake.commit.Partition;
import io.winnow.lake.commit.Progress;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.connect.sink.SinkRecord;
import org.jspecify.annotations.Nullable;

/** The files that one partition has open, which are committed together. */
final class Batch {
  private final Shared shared;
  private final Partition partition;
  private final WorkQueue queue;
  private final String suffix;
  private final Map<String, Map<String, List<OpenFile>>> byFolder = new HashMap<>();
  private final List<OpenFile> files = new ArrayList<>();
  final Rotation rotation;
  final long startedAt;

  Batch(
      Shared shared,
      Partition partition,
      WorkQueue queue,
      String suffix,
      long recordTime,
      long now) {
    this.shared = shared;
    this.partition = partition;
    this.queue = queue;
    this.suffix = suffix;
    rotation = new Rotation(shared.settings(), shared.folders().zone(), recordTime, now);
    startedAt = now;
  }

  List<OpenFile> files() {
    return files;
  }

  long retainedBytes() {
    return files.stream().mapToLong(OpenFile::retainedBytes).sum();
  }

  /** Returns the file that took the row; null if that would be one file too many. */
  @Nullable OpenFile write(SinkRecord record, String folder, Row row, List<AvroInput> siblings) {
    // Schemas that cannot share a file each keep one open, so taking turns makes no tiny files.
    List<OpenFile> candidates =
        byFolder
            .computeIfAbsent(record.topic(), t -> new HashMap<>())
            .getOrDefault(folder, List.of());
    for (int i = candidates.size() - 1; i >= 0; i--)
      if (candidates.get(i).write(record, row, siblings)) return candidates.get(i);
    SinkSettings settings = shared.settings();
    if (settings.maxOpenFiles > 0 && files.size() >= settings.maxOpenFiles) return null;
    long offset = record.originalKafkaOffset();
    OpenFile file =
        new OpenFile(
            shared,
            queue,
            shared.tables().of(record.topic()),
            folder,
            FileName.format(
                partition, offset, settings.fileDelimiter, settings.offsetDigits, suffix),
            offset);
    if (!file.write(record, row, siblings))
      throw new IllegalStateException("an empty file refused a row");
    requireNonNull(byFolder.get(record.topic()))
        .computeIfAbsent(folder, f -> new ArrayList<>(1))
        .add(file);
    files.add(file);
    return file;
  }

  long release() {
    byFolder.clear();
    return files.stream().mapToLong(OpenFile::release).sum();
  }

  /** Finishes the files and commits them. Runs on the queue. */
  void commit(CommitLog log, Progress reached) {
    Progress before = log.progress();
    long now = shared.clock().getAsLong();
    int count = files.size();
    long start = files.get(0).first();
    boolean routed =
        files.stream()
            .anyMatch(
                file ->
                    !file.isIn(
                        shared.settings().topicsDir + Folders.table(partition.topic()) + "/"));
    List<OpenFile.Finished> finished = new ArrayList<>();
    // Each file is let go once it is uploaded, so that a commit of many needs little more heap.
    for (Deque<OpenFile> left = drain(); !left.isEmpty(); ) {
      finished.add(
          left.remove()
              .finish(
                  (first, last) ->
                      new Origin.Commit(
                          partition.topic(),
                          partition.number(),
                          before.generation(),
                          before.filed(),
                          before.filedAt(),
                          start,
                          reached.next(),
                          now,
                          finished.size(),
                          count,
                          first,
                          last)));
    }
    log.commit(
        reached.filedAt(now, routed),
        finished.stream().flatMap(file -> file.uploads().stream()).toList());
    finished.forEach(file -> shared.metrics().committed(file.summary()));
  }

  private Deque<OpenFile> drain() {
    Deque<OpenFile> all = new ArrayDeque<>(files);
    files.clear();
    return all;
  }
}
