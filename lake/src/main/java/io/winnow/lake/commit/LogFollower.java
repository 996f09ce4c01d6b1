package io.winnow.lake.commit;

import io.winnow.lake.origin.Partition;
import io.winnow.lake.store.ObjectStore;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;

/**
 * Keeps track of the newest entry of many commit logs. Each call takes two listings in all, and one
 * read for each log that has changed. Not thread-safe.
 *
 * @param <T> the value that the caller keeps for each log
 */
public final class LogFollower<T> {
  private record Seen<T>(long number, T kept) {}

  private final ObjectStore store;
  private final String topicsDir;
  private final Function<PartitionLog, T> keep;
  private final Map<Partition, Seen<T>> seen = new HashMap<>();

  /**
   * The function receives a log whose newest entry has been read, and returns the value to keep.
   */
  public LogFollower(ObjectStore store, String topicsDir, Function<PartitionLog, T> keep) {
    this.store = store;
    this.topicsDir = topicsDir;
    this.keep = keep;
  }

  /**
   * Returns the kept value for each log of a topic, or of all topics if the topic is empty. Each
   * value was current at some moment during this call.
   */
  public Map<Partition, T> read(String topic) {
    Map<Partition, Long> numbers = PartitionLog.newestNumbers(store, topicsDir, topic);
    seen.entrySet()
        .removeIf(
            log ->
                (topic.isEmpty() || log.getKey().topic().equals(topic))
                    && numbers.getOrDefault(log.getKey(), -1L) != log.getValue().number);
    Map<Partition, Seen<T>> unconfirmed = new HashMap<>();
    numbers.forEach(
        (partition, number) -> {
          PartitionLog log = new PartitionLog(store, topicsDir, partition);
          if (!seen.containsKey(partition) && log.readAt(number))
            unconfirmed.put(partition, new Seen<>(number, keep.apply(log)));
        });
    // Since the listing, an entry may have been pruned and a stalled writer may have reused its
    // number. That cannot happen to the newest entry, so we check that it still is the newest.
    Map<Partition, Long> after =
        unconfirmed.isEmpty() ? Map.of() : PartitionLog.newestNumbers(store, topicsDir, topic);
    unconfirmed.forEach(
        (partition, log) -> {
          if (after.getOrDefault(partition, -1L) == log.number) seen.put(partition, log);
        });
    Map<Partition, T> found = new TreeMap<>();
    for (Partition partition : numbers.keySet())
      found.put(partition, seen.computeIfAbsent(partition, this::readAlone).kept);
    return found;
  }

  private Seen<T> readAlone(Partition partition) {
    PartitionLog log = new PartitionLog(store, topicsDir, partition);
    log.read();
    return new Seen<>(log.number(), keep.apply(log));
  }
}
