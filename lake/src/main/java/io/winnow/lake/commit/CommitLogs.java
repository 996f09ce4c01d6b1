package io.winnow.lake.commit;

import static java.util.Objects.requireNonNull;

import io.winnow.lake.origin.Partition;
import io.winnow.lake.store.ObjectStore;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Collectors;

/**
 * Finds partitions' commit logs, and reads and changes many at once. The partitions of a topic's
 * log share each read and each entry.
 */
public final class CommitLogs {
  private CommitLogs() {}

  /** Reads the log of every partition that has one. */
  public static Map<Partition, CommitLog> all(ObjectStore store, String topicsDir) {
    Map<String, Set<Partition>> byTopic = new TreeMap<>();
    for (Partition partition : PartitionLog.partitions(store, topicsDir))
      byTopic.computeIfAbsent(partition.topic(), first -> new TreeSet<>()).add(partition);
    Set<String> shared = TopicLog.newestNumbers(store, topicsDir).keySet();
    shared.forEach(topic -> byTopic.putIfAbsent(topic, Set.of()));
    Map<Partition, CommitLog> logs = new TreeMap<>();
    byTopic.forEach(
        (topic, partitions) -> {
          TopicLog log = new TopicLog(store, topicsDir, topic);
          logs.putAll(read(log, shared.contains(topic) ? log.read() : log.known(), partitions));
        });
    return existing(logs);
  }

  /** Reads the log of each of a topic's partitions that has one. */
  public static Map<Partition, CommitLog> ofTopic(
      ObjectStore store, String topicsDir, String topic) {
    TopicLog log = new TopicLog(store, topicsDir, topic);
    return existing(read(log, log.read(), PartitionLog.partitions(store, topicsDir, topic)));
  }

  /** Reads a partition's log, which may have no entry yet. */
  public static CommitLog of(ObjectStore store, String topicsDir, Partition partition) {
    TopicLog log = new TopicLog(store, topicsDir, partition.topic());
    return requireNonNull(read(log, log.read(), Set.of(partition)).get(partition));
  }

  /** Reads the logs that belong to a connector. */
  public static Map<Partition, CommitLog> ownedBy(
      ObjectStore store, String topicsDir, String connector) {
    Map<Partition, CommitLog> logs = all(store, topicsDir);
    logs.values().removeIf(log -> !log.progress().connector().equals(connector));
    return logs;
  }

  private static Map<Partition, CommitLog> existing(Map<Partition, CommitLog> logs) {
    logs.values().removeIf(log -> log.entry().equals(LogEntry.NONE));
    return logs;
  }

  /** Returns the members of a topic's log, and the logs of these other partitions. */
  private static Map<Partition, CommitLog> read(
      TopicLog topic, TopicLog.State first, Collection<Partition> others) {
    List<PartitionLog> own =
        others.stream()
            .filter(partition -> first.epochOf(partition).isEmpty())
            .map(partition -> new PartitionLog(topic.store, topic.topicsDir, partition))
            .toList();
    own.forEach(PartitionLog::read);
    // A seal can only be judged by a state that was read after it.
    TopicLog.State state =
        own.stream().anyMatch(log -> log.progress().hasMoved()) ? topic.read() : first;
    Map<Partition, CommitLog> logs = new TreeMap<>();
    for (PartitionLog log : own) {
      log.forgetMoveUnlessTo(state.entry.logId());
      logs.put(
          log.partition(),
          log.progress().hasMoved()
              ? new TopicLogMember(topic, log.partition(), state, log.progress())
              : log);
    }
    topic.members(state).forEach(member -> logs.put(member.partition(), member));
    return logs;
  }

  private static void forEach(
      Collection<CommitLog> logs,
      Consumer<PartitionLog> own,
      BiConsumer<TopicLog, List<TopicLogMember>> shared) {
    Map<TopicLog, List<TopicLogMember>> members = new LinkedHashMap<>();
    for (CommitLog log : logs)
      if (log instanceof TopicLogMember member)
        members.computeIfAbsent(member.log, first -> new ArrayList<>()).add(member);
      else own.accept((PartitionLog) log);
    members.forEach(shared);
  }

  /** Reads each log's newest entry. */
  public static void read(Collection<CommitLog> logs) {
    forEach(logs, PartitionLog::read, (topic, members) -> advance(members, topic.read()));
  }

  private static void advance(List<TopicLogMember> members, TopicLog.State state) {
    members.forEach(member -> member.advanceTo(state));
  }

  /** Throws FencedException if a partition has changed since it was last read or written. */
  public static void checkNotFenced(Collection<CommitLog> logs) {
    forEach(
        logs,
        PartitionLog::checkNotFenced,
        (topic, members) -> {
          TopicLog.State state = topic.read();
          members.forEach(member -> member.checkUnchangedIn(state));
        });
  }

  /**
   * Finishes each log's last commit and fences its owner, which then drops its open files and
   * recovers.
   */
  public static void fenceOwners(Collection<CommitLog> logs) {
    forEach(
        logs,
        PartitionLog::fenceOwner,
        (topic, members) ->
            topic.append(
                "fence",
                state -> {
                  advance(members, state);
                  return progressOf(members, CommitLog::progress);
                },
                List.of(),
                PublishReceipt.NONE));
    read(logs);
  }

  /** Records one step of a rewind. */
  public static void rewind(
      Collection<CommitLog> logs, Function<CommitLog, PartitionProgress> change) {
    change("rewind", logs, change);
  }

  /** Records a repair. */
  public static void repair(
      Collection<CommitLog> logs, Function<CommitLog, PartitionProgress> change) {
    change("repair", logs, change);
  }

  /** Moves partitions to offsets. With -1, a partition restarts wherever the consumer group is. */
  public static void reset(
      ObjectStore store, String topicsDir, String connector, Map<Partition, Long> offsets) {
    List<CommitLog> logs = new ArrayList<>();
    offsets.keySet().stream()
        .collect(Collectors.groupingBy(Partition::topic, TreeMap::new, Collectors.toList()))
        .forEach(
            (topic, partitions) -> {
              TopicLog log = new TopicLog(store, topicsDir, topic);
              logs.addAll(read(log, log.read(), partitions).values());
            });
    logs.removeIf(log -> !offsets.containsKey(log.partition()));
    for (CommitLog log : logs) {
      log.checkOwner(connector);
      RewindState rewinding = log.progress().rewinding();
      if (rewinding != null) throw new FencedException(log.partition(), rewinding);
    }
    change(
        "reset",
        logs,
        log ->
            log.progress()
                .withOwner(connector, "")
                .reset(requireNonNull(offsets.get(log.partition()))));
  }

  private static void change(
      String kind, Collection<CommitLog> logs, Function<CommitLog, PartitionProgress> change) {
    forEach(
        logs,
        log -> log.change(kind, change.apply(log)),
        (topic, members) -> {
          Map<Partition, PartitionProgress> changed = progressOf(members, change);
          advance(
              members,
              topic.append(
                  kind,
                  state -> {
                    members.forEach(member -> member.checkUnchangedIn(state));
                    return changed;
                  },
                  List.of(),
                  PublishReceipt.NONE));
        });
  }

  private static Map<Partition, PartitionProgress> progressOf(
      List<TopicLogMember> members, Function<CommitLog, PartitionProgress> progress) {
    return members.stream().collect(Collectors.toMap(CommitLog::partition, progress));
  }

  /**
   * Removes the columns' minimum and maximum values from the stored entries, because they may
   * contain erased data.
   */
  public static void removeColumnBounds(Collection<CommitLog> logs) {
    forEach(
        logs,
        PartitionLog::removeColumnBounds,
        (topic, members) -> {
          topic.removeColumnBounds();
          for (TopicLogMember member : members) {
            PartitionLog own = member.ownLog();
            if (member.hasCommitsInOwnLog() && own.read().isPresent()) own.removeColumnBounds();
          }
        });
  }
}
