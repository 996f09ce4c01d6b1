package io.winnow.connect.sink;

import static java.util.Objects.requireNonNull;

import io.winnow.connect.config.SinkSettings;
import io.winnow.connect.partition.Folders;
import io.winnow.format.BadRecordException;
import io.winnow.format.avro.AvroInput;
import io.winnow.format.input.Row;
import io.winnow.lake.commit.CommitException;
import io.winnow.lake.commit.CommitLog;
import io.winnow.lake.commit.FileName;
import io.winnow.lake.commit.Partition;
import io.winnow.lake.commit.Progress;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import java.util.zip.CRC32;
import org.apache.kafka.connect.errors.ConnectException;
import org.apache.kafka.connect.sink.SinkRecord;
import org.jspecify.annotations.Nullable;

/**
 * One unbroken turn as a partition's writer: from recovery until it is fenced or closed. The task's
 * thread fills batches, and the queue does all that touches the store.
 */
final class Tenure {
  private static final long SUPERSEDE_MILLIS = 10_000;
  private final Shared shared;
  private final Partition partition;
  private final CommitLog log;
  final WorkQueue queue;

  /** What the log holds; null until recovery is through. */
  private volatile @Nullable Progress durable;

  private volatile @Nullable List<Progress.Taken> found;
  private final Queue<Long> committingSince = new ConcurrentLinkedQueue<>();
  private List<Future<?>> deadLetters = new ArrayList<>();
  private TakenRecords taken = new TakenRecords(List.of());
  private @Nullable Batch batch;
  private @Nullable SinkRecord lastRecord;
  private String suffix = "";
  private long submitted = -1;
  private long supersedeAt = Long.MAX_VALUE;

  Tenure(Shared shared, Partition partition) {
    this.shared = shared;
    this.partition = partition;
    log = new CommitLog(shared.store(), shared.settings().topicsDir, partition);
    queue = new WorkQueue(shared.threads(), shared.budget());
  }

  void recover() {
    queue.submit(
        0,
        () -> {
          shared.storeCheck().ensure();
          Progress progress =
              log.recover(shared.settings().name, shared.topicIds().of(partition.topic()));
          if (progress.next() >= 0)
            found =
                shared.settings().takeoverCheck || progress.last() == null
                    ? scan(progress, progress.next())
                    : progress.taken();
          durable = progress;
        });
  }

  /**
   * Where the log has no offset, other sinks' files are looked for once the first record is seen.
   */
  void scanFrom(long offset) {
    queue.submit(0, () -> found = scan(log.progress(), offset));
  }

  private List<Progress.Taken> scan(Progress progress, long from) {
    return Stream.concat(
            progress.taken().stream().filter(file -> file.folder() != null),
            shared.takeover().scan(partition, from, progress.isNew()).stream())
        .toList();
  }

  @Nullable Progress durable() {
    return durable;
  }

  boolean scanned() {
    return found != null;
  }

  /** Called on the task's thread when recovery and the scan are through. */
  void begin() {
    Progress progress = requireNonNull(durable);
    taken = new TakenRecords(requireNonNull(found));
    // Without fencing two tasks could write one key, and the later would replace the earlier.
    suffix = shared.settings().exactlyOnce ? progress.suffix() : FileName.newSuffix('t');
    submitted = progress.next();
  }

  CommitException recreated(String evidence) {
    return log.recreated(evidence);
  }

  @Nullable Batch batch() {
    return batch;
  }

  long waitingSince() {
    return Objects.requireNonNullElse(
        committingSince.peek(), batch == null ? Long.MAX_VALUE : batch.startedAt);
  }

  void write(SinkRecord record, long now) {
    long offset = record.originalKafkaOffset();
    boolean due = false;
    try {
      if (record.value() != null || shared.settings().nullValues == SinkSettings.NullValues.WRITE)
        due = append(record, now);
      else if (shared.settings().nullValues == SinkSettings.NullValues.FAIL)
        throw new BadRecordException(
            "the value is null; set behavior.on.null.values to ignore or write");
      else if (shared.badRecords().reportsNulls())
        throw new BadRecordException("the value is null, and behavior.on.null.values is ignore");
    } catch (BadRecordException e) {
      if (deadLetters.size() % 1024 == 1023) deadLetters.removeIf(Tenure::delivered);
      deadLetters.add(shared.badRecords().reject(record, String.valueOf(e.getMessage())));
    }
    lastRecord = record;
    if (due) commit(offset + 1);
  }

  /** Returns whether the batch is now due. */
  private boolean append(SinkRecord record, long now) {
    long offset = record.originalKafkaOffset();
    Row row = shared.rows().of(record);
    Folders.Place place = shared.folders().place(record, row.value(), now);
    List<AvroInput> siblings = shared.rows().siblings().of(record);
    if (!taken.isEmpty() && isTaken(record, place)) return false;
    if (batch != null && batch.rotation.dueBefore(place.time(), now)) commit(offset);
    while (true) {
      Batch open =
          batch != null ? batch : new Batch(shared, partition, queue, suffix, place.time(), now);
      OpenFile file = open.write(record, place.folder(), row, siblings);
      if (file != null) {
        batch = open;
        return open.rotation.dueAfter(file.writtenBytes());
      }
      commit(offset);
    }
  }

  private boolean isTaken(SinkRecord record, Folders.Place place) {
    if (taken.contradicts(record.originalKafkaOffset(), record.timestamp())) {
      if (suffix.isEmpty())
        throw recreated(
            "the record at offset "
                + record.originalKafkaOffset()
                + " is newer than another sink's file that starts there");
      taken = new TakenRecords(List.of());
    }
    return taken.skips(
        record.originalKafkaOffset(),
        shared.folders().followsClock() ? "" : record.topic() + "/" + place.folder());
  }

  static Progress.Fingerprint fingerprint(SinkRecord record) {
    CRC32 crc = new CRC32();
    if (record.value() instanceof byte[] bytes) crc.update(bytes);
    return new Progress.Fingerprint(
        record.originalKafkaOffset(),
        Objects.requireNonNullElse(record.timestamp(), -1L),
        record.value() instanceof byte[] ? crc.getValue() : -1);
  }

  /** Commits all that lies before an offset, with or without files. */
  void commit(long next) {
    Batch files = batch;
    if (files == null && next <= submitted) return;
    List<Future<?>> letters = deadLetters;
    List<Progress.Taken> left = taken.left();
    Progress.Fingerprint last = lastRecord == null ? null : fingerprint(lastRecord);
    long now = shared.clock().getAsLong();
    committingSince.add(files == null ? now : files.startedAt);
    batch = null;
    deadLetters = new ArrayList<>();
    submitted = next;
    supersedeAt = now + SUPERSEDE_MILLIS;
    queue.submit(
        files == null ? 0 : files.release(),
        () -> {
          letters.forEach(Tenure::await);
          Progress before = log.progress();
          String id = shared.topicIds().of(partition.topic());
          if (!id.isEmpty() && !before.topicId().isEmpty() && !id.equals(before.topicId()))
            throw recreated("its id has changed to " + id);
          Progress reached = before.advanced(next, last != null ? last : before.last(), left);
          if (files == null) log.commit(reached, List.of());
          else files.commit(log, reached);
          durable = log.progress();
          committingSince.remove();
        });
  }

  private static boolean delivered(Future<?> letter) {
    if (letter.isDone()) await(letter);
    return letter.isDone();
  }

  private static void await(Future<?> letter) {
    try {
      letter.get();
    } catch (ExecutionException e) {
      throw new ConnectException("a bad record could not be sent to the dead letter queue", e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new CancellationException("interrupted");
    }
  }

  void supersedeIfIdle(long now) {
    if (now < supersedeAt) return;
    supersedeAt = Long.MAX_VALUE;
    queue.submit(0, log::supersede);
  }

  /** Drops what is not being committed yet; whoever comes next reads it again. */
  void end() {
    Batch dropped = batch;
    batch = null;
    if (dropped != null)
      queue.submit(dropped.release(), () -> dropped.files().forEach(OpenFile::abort));
    if (durable == null) queue.cancel();
    else queue.submit(0, log::supersede);
  }
}
