package io.winnow.connect.commit;

import io.winnow.connect.config.SinkSettings;
import io.winnow.lake.commit.CommitException;
import io.winnow.lake.commit.CommitLogs;
import io.winnow.lake.commit.PartitionProgress;
import io.winnow.lake.origin.Partition;
import io.winnow.lake.store.ObjectStore;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Keeps a mistake in the config from discarding a whole topic. If bad records are dropped without a
 * dead letter queue, none of a topic's offsets advance until one of its records has landed under
 * the current settings. Thread-safe.
 */
public final class MisconfigurationGuard {
  private static final int MAX_REJECTIONS = 100;
  private static final long CHECK_INTERVAL_MILLIS = 60_000;

  private final SinkSettings settings;
  private final ObjectStore store;
  private final String digest;
  private final Set<String> topicsWithLandedRecords = ConcurrentHashMap.newKeySet();

  // By topic. Used on the task's thread only.
  private final Map<String, Integer> rejections = new HashMap<>();
  private final Map<String, Long> nextCheckAt = new HashMap<>();

  public MisconfigurationGuard(SinkSettings settings, ObjectStore store) {
    this.settings = settings;
    this.store = store;
    digest = settings.decodingDigest;
  }

  /**
   * Returns the value that a commit with files records as {@link PartitionProgress#settingsDigest}.
   */
  String digest() {
    return digest;
  }

  boolean hasLandedARecord(String topic) {
    return !settings.dropsBadRecords || topicsWithLandedRecords.contains(topic);
  }

  public void recordLanded(String topic) {
    topicsWithLandedRecords.add(topic);
  }

  /**
   * Accepts a log as proof that these settings work. A log that has files but no digest is trusted.
   */
  void learnFrom(String topic, PartitionProgress progress) {
    if (progress.settingsDigest().isEmpty()
        ? progress.lastDataCommitOffset() >= 0
        : progress.settingsDigest().equals(digest)) recordLanded(topic);
  }

  /** Counts a rejection, and returns true each time that there have been too many for bad luck. */
  public boolean countRejection(String topic) {
    return !hasLandedARecord(topic)
        && rejections.merge(topic, 1, Integer::sum) % MAX_REJECTIONS == 0;
  }

  public boolean shouldCheckOtherPartitions(String topic, long now) {
    if (hasLandedARecord(topic) || now < nextCheckAt.getOrDefault(topic, 0L)) return false;
    nextCheckAt.put(topic, now + CHECK_INTERVAL_MILLIS);
    return true;
  }

  /** Reads the logs of all the topic's partitions, including those that other tasks hold. */
  public void checkOtherPartitions(String topic) {
    if (!hasLandedARecord(topic))
      CommitLogs.ofTopic(store, settings.topicsDir, topic)
          .values()
          .forEach(log -> learnFrom(topic, log.progress()));
  }

  public void failUnlessAnyLanded(Partition partition, long offset, String cause) {
    checkOtherPartitions(partition.topic());
    if (!hasLandedARecord(partition.topic()))
      throw new CommitException(
          partition,
          MAX_REJECTIONS
              + " records were rejected and none has landed under these settings, so no offset has moved. The last, at offset "
              + offset
              + ": "
              + cause
              + ". Mend the config; or, if the records really are bad, set errors.deadletterqueue.topic.name");
  }
}
