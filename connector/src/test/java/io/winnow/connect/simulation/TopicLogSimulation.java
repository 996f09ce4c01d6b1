package io.winnow.connect.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.winnow.format.Documents;
import io.winnow.lake.MemoryStore;
import io.winnow.lake.commit.CommitLog;
import io.winnow.lake.commit.Counts;
import io.winnow.lake.commit.FencedException;
import io.winnow.lake.commit.PartitionCommit;
import io.winnow.lake.commit.PartitionProgress;
import io.winnow.lake.commit.PublishReceipt;
import io.winnow.lake.commit.TopicLog;
import io.winnow.lake.commit.TopicLogWriter;
import io.winnow.lake.origin.Partition;
import io.winnow.lake.store.NumberedLog;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.store.RetryingStore;
import io.winnow.lake.store.StoreException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.function.Failable;

/**
 * Up to sixteen writers take over partitions and commit to one topic's log, while others prune it
 * as far as they may and read it. The store records which entry first had each number, and that
 * history is the oracle.
 */
public final class TopicLogSimulation {
  private static final String TOPIC = "events";

  private final MemoryStore memory = new MemoryStore(false);
  private final ObjectStore watched = MemoryStore.intercept(memory, this::watch);
  private final Scheduler scheduler;
  private final Random random;
  private final int writers;

  /**
   * The first entry that was created at each number. Any later one came after pruning, and is not
   * part of the log.
   */
  private final NavigableMap<Long, JsonNode> history = new TreeMap<>();

  /**
   * The commits that their writers were told had succeeded. Each records its id as Kafka's earliest
   * offset.
   */
  private final Map<Long, Set<Integer>> acknowledged = new HashMap<>();

  private final Set<String> happened = new TreeSet<>();
  private long commits;

  private TopicLogSimulation(int seed, int crashAt) {
    scheduler = new Scheduler(seed, crashAt, watched);
    random = scheduler.random;
    writers = 2 << (seed % 4);
    scheduler.favour(
        List.of("^create ", "^(get|head) ", "^(delete|page) ", "^$").get(random.nextInt(4)));
  }

  /** Returns the kinds of trouble that it has had, or throws AssertionError. */
  public static Set<String> run(int seed, int crashAt) {
    try {
      return new TopicLogSimulation(seed, crashAt).play();
    } catch (AssertionError | RuntimeException e) {
      throw new AssertionError("seed " + seed + ": " + e.getMessage(), e);
    }
  }

  private Object watch(String method, Object[] arguments, Supplier<Object> real) {
    Object result = real.get();
    if (method.equals("create") && arguments[0].toString().contains("/commits/")) {
      long number =
          NumberedLog.numberOf(StringUtils.substringAfterLast(arguments[0].toString(), "/"));
      if (result.equals(false)) happened.add("lost race");
      else if (history.putIfAbsent(
              number, Failable.get(() -> Documents.JSON.readTree((byte[]) arguments[1])))
          != null) happened.add("entry at a pruned number");
    }
    return result;
  }

  private Set<String> play() {
    for (int i = 0; i < writers; i++) {
      int number = i;
      Scheduler.Program program = scheduler.new Program();
      ObjectStore store =
          new RetryingStore(withLateCopies(program.store), (attempt, cause) -> program.backOff());
      program.spawn(random.nextInt(30), () -> write(new TopicLog(store, "topics/", TOPIC), number));
    }
    for (int i = 0; i < 2; i++)
      scheduler.command(0, store -> readAndPrune(new TopicLog(store, "topics/", TOPIC)));
    scheduler.run();
    checkHistory();
    return happened;
  }

  /**
   * Each writer has two partitions of its own, and now and then believes that it has its
   * neighbour's too.
   */
  private void write(TopicLog log, int number) {
    TopicLogWriter writer = null;
    List<Partition> owned = List.of();
    for (int step = 0; step < 8; step++) {
      try {
        if (writer == null) {
          owned =
              IntStream.range(0, random.nextInt(3) == 0 ? 3 : 2)
                  .mapToObj(i -> new Partition(TOPIC, (2 * number + i) % (2 * writers)))
                  .toList();
          writer = new TopicLogWriter(log);
          writer.takeOver(owned, "sink", "", List::of);
        }
        commit(log, writer, owned.subList(random.nextInt(2), owned.size()));
      } catch (FencedException e) {
        happened.add("fenced writer");
        writer = null;
      }
      scheduler.sleep(random.nextInt(20));
    }
  }

  private void commit(TopicLog log, TopicLogWriter writer, List<Partition> partitions) {
    long id = ++commits;
    Map<Partition, PartitionCommit> parts = new TreeMap<>();
    for (Partition partition : partitions) {
      PartitionProgress before = writer.progress(partition);
      parts.put(
          partition,
          new PartitionCommit(
              before.advancedTo(before.nextOffset() + 1, null, null).withWatermark(null, id),
              Counts.NONE));
    }
    // Every entry counts as published at once, so that pruning can follow closely.
    String logId = writer.progress(partitions.get(0)).publishing().topicLog();
    writer.commit(parts, List.of(), PublishReceipt.NONE.with(Map.of(logId, log.known().number())));
    acknowledged.put(id, partitions.stream().map(Partition::number).collect(Collectors.toSet()));
  }

  private void readAndPrune(TopicLog log) {
    for (int i = 0; i < 10 * writers; i++) {
      scheduler.sleep(random.nextInt(12));
      long before = history.size();
      TopicLog.State state = log.read();
      assertThat(state.number())
          .as("the newest entry that a reader finds")
          .isGreaterThanOrEqualTo(before);
      for (CommitLog member : log.members(state))
        assertThat(member.entry().nonce())
            .as("the state that a reader sees")
            .isEqualTo(
                slotsOf(state.number())
                    .path("" + member.partition().number())
                    .path("epoch")
                    .asText());
      log.prune(0, 100);
    }
  }

  private JsonNode slotsOf(long number) {
    return Failable.get(
        () ->
            Documents.JSON.readTree(
                Documents.decompress("an entry", history.get(number).path("partitions").asText())));
  }

  private void checkHistory() {
    Map<Long, Set<Integer>> found = new HashMap<>();
    for (long number = 2; number <= history.size(); number++) {
      JsonNode entry = history.get(number);
      assertThat(entry.path("previous"))
          .as("the entry that another follows")
          .isEqualTo(history.get(number - 1).path("nonce"));
      if (!entry.path("kind").asText().equals("commit")) continue;
      JsonNode before = slotsOf(number - 1);
      Set<Integer> changed = new HashSet<>();
      long id = 0;
      for (Map.Entry<String, JsonNode> slot : slotsOf(number).properties()) {
        if (!slot.getValue().path("epoch").equals(entry.path("nonce"))) continue;
        assertThat(slot.getValue().at("/progress/next").asLong())
            .as("the offset after a commit")
            .isEqualTo(before.path(slot.getKey()).at("/progress/next").asLong() + 1);
        changed.add(Integer.valueOf(slot.getKey()));
        id = slot.getValue().at("/progress/earliest").asLong();
      }
      assertThat(found.put(id, changed)).as("a commit that is in the log twice").isNull();
    }
    assertThat(found).as("the commits that the log has").containsAllEntriesOf(acknowledged);
  }

  /**
   * Now and then a write times out, and lands at the worst time, which is just after its writer's
   * next one.
   */
  private ObjectStore withLateCopies(ObjectStore own) {
    Map<String, byte[]> late = new HashMap<>();
    return MemoryStore.intercept(
        own,
        (method, arguments, real) -> {
          if (!method.equals("create")) return real.get();
          String key = (String) arguments[0];
          if (late.isEmpty() && random.nextInt(4) == 0) {
            late.put(key, (byte[]) arguments[1]);
            throw new StoreException(StoreException.Reason.TRANSIENT, "create timed out", null);
          }
          Object result = real.get();
          if (!late.containsKey(key)) {
            late.forEach(watched::create);
            late.clear();
          }
          return result;
        });
  }
}
