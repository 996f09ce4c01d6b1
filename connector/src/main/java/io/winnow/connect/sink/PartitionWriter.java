package io.winnow.connect.sink;

import io.winnow.connect.input.RegistryDownException;
import io.winnow.lake.commit.CommitException;
import io.winnow.lake.commit.FencedException;
import io.winnow.lake.commit.Partition;
import io.winnow.lake.commit.Progress;
import io.winnow.lake.store.Backoff;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.connect.errors.ConnectException;
import org.apache.kafka.connect.sink.SinkRecord;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps the consumer and one partition's commit log in step, for as long as it is assigned. */
final class PartitionWriter {
  private static final Logger LOG = LoggerFactory.getLogger(PartitionWriter.class);
  private static final int MAX_WAITING_JOBS = 16;

  private enum State {
    /** Waits for recovery, or for the look at other sinks' files. */
    STARTING,
    /** The log has no offset, so the first record shows where the consumer group stands. */
    UNPLACED,
    WRITING,
    /** Was fenced, and tries again after a while. */
    FENCED
  }

  private final Shared shared;
  private final Partition partition;
  private final ConsumerControl consumer;
  private Tenure tenure;
  private State state = State.STARTING;
  // Where the consumer stood at the assignment. It stands in for the log's until that has one.
  private long first = -1;
  // The least offset that the consumer may deliver next.
  private long position;
  private boolean justSought;
  private Progress start = Progress.NONE;
  private long heldUntil;
  private long lookAheadAt;
  private int fences;

  PartitionWriter(Shared shared, TopicPartition assigned, ConsumerControl consumer) {
    this.shared = shared;
    this.consumer = consumer;
    partition = new Partition(assigned.topic(), assigned.partition());
    tenure = new Tenure(shared, partition);
    tenure.recover();
    consumer.pause(true);
  }

  Partition partition() {
    return partition;
  }

  Tenure tenure() {
    return tenure;
  }

  void polled() {
    consumer.polled();
  }

  void accept(SinkRecord record, long now) {
    long offset = record.originalKafkaOffset();
    if (first < 0) first = offset;
    if (state == State.UNPLACED) {
      tenure.scanFrom(first);
      state = State.STARTING;
    }
    if (state != State.WRITING || consumer.seeking()) return;
    if (offset < position) {
      if (justSought)
        throw tenure.recreated("it has no offset " + position + ", and goes on at " + offset);
      // Connect has rewound, or the consumer has reset itself. Recovery tells which.
      restart(now);
      return;
    }
    justSought = false;
    if (offset < start.next()) {
      if (start.last() != null && start.last().contradicts(Tenure.fingerprint(record)))
        throw tenure.recreated(
            "the record at offset " + offset + " is not the one that was committed");
    } else {
      try {
        tenure.write(record, now);
      } catch (RegistryDownException e) {
        LOG.warn("{} waits at offset {}: {}", partition, offset, e.getMessage());
        shared.metrics().retries.increment();
        heldUntil = e.retryAt();
        seek(offset);
        return;
      }
    }
    position = offset + 1;
  }

  private void seek(long offset) {
    consumer.seek(offset);
    position = offset;
    justSought = true;
  }

  private void restart(long at) {
    tenure.end();
    state = State.FENCED;
    heldUntil = at;
  }

  /** Commits all that has been read. A batch always has a tenure that is writing. */
  void commit() {
    if (state == State.WRITING) tenure.commit(position);
  }

  /** Acts on the clock and on what the queue has done. Returns when it next needs to. */
  long tick(long now, boolean memoryLeft) {
    if (state != State.FENCED) checkQueue(now);
    if (state == State.FENCED && now >= heldUntil && tenure.queue.idle()) {
      tenure = new Tenure(shared, partition);
      tenure.recover();
      state = State.STARTING;
    }
    if (state == State.STARTING) begin();
    Batch batch = tenure.batch();
    if (batch != null && now >= batch.rotation.deadline()) commit();
    if (state == State.WRITING) {
      tenure.supersedeIfIdle(now);
      passUnseenOffsets(now);
    }
    boolean open =
        (state == State.WRITING || state == State.UNPLACED)
            && now >= heldUntil
            && memoryLeft
            && tenure.queue.waiting() < MAX_WAITING_JOBS;
    consumer.pause(!open);
    return !open || !tenure.queue.idle()
        ? now
        : batch == null ? Long.MAX_VALUE : batch.rotation.deadline();
  }

  private void checkQueue(long now) {
    Throwable failure = tenure.queue.failure();
    if (failure != null && FencedException.explains(failure)) {
      // A stalled task can fence the rightful owner, so being fenced does not mean giving up.
      LOG.info("{}; this task will recover it again if it is still assigned", failure.getMessage());
      shared.metrics().fences.increment();
      restart(now + Backoff.millis(500, fences++));
    } else if (failure != null) {
      throw new ConnectException(
          failure instanceof CommitException
              ? failure.getMessage()
              : partition + ": " + failure.getMessage(),
          failure);
    }
    Progress durable = tenure.durable();
    if (state == State.WRITING && durable != null && durable.next() > start.next()) fences = 0;
  }

  private void begin() {
    Progress recovered = tenure.durable();
    if (recovered == null || !tenure.queue.idle() || tenure.queue.failure() != null) return;
    if (!tenure.scanned()) {
      // Waiting for a record is the last resort: the consumer keeps all that it has fetched for a
      // partition that is then paused, up to a megabyte for each.
      if (first < 0) first = consumer.consumerPosition();
      if (first < 0) state = State.UNPLACED;
      else tenure.scanFrom(first);
      return;
    }
    start = recovered;
    tenure.begin();
    // The last committed record is read again, to see that this is still the same topic.
    seek(start.next() < 0 ? first : start.last() != null ? start.last().offset() : start.next());
    state = State.WRITING;
  }

  /** Moves past markers and dropped records at the end of a drained partition. */
  private void passUnseenOffsets(long now) {
    if (now < lookAheadAt || consumer.seeking() || tenure.batch() != null || !tenure.queue.idle())
      return;
    lookAheadAt = now + 1000;
    long ahead = consumer.consumerPosition();
    if (ahead > position) seek(ahead);
    if (ahead >= position) commit();
  }

  /** The offset that the consumer group may hold, given how far Connect has consumed. */
  long committed(long consumed) {
    if (state == State.WRITING
        && !consumer.seeking()
        && tenure.batch() == null
        && consumed >= position
        && tenure.queue.idle()) {
      position = consumed;
      commit();
    }
    long durable = durableOffset();
    return Math.min(consumed, durable >= 0 ? durable : first >= 0 ? first : consumed);
  }

  long durableOffset() {
    Progress durable = tenure.durable();
    return durable == null ? start.next() : durable.next();
  }
}
