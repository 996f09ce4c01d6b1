package io.winnow.lake;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.winnow.lake.commit.Counts;
import io.winnow.lake.commit.FencedException;
import io.winnow.lake.commit.LogFollower;
import io.winnow.lake.commit.PartitionLog;
import io.winnow.lake.origin.Partition;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.store.RetryingStore;
import io.winnow.lake.store.StoreException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;

/** Races of a stalled writer with pruning, which random schedules seldom reach. */
class NewestEntryTest {
  private static final Partition PARTITION = new Partition("events", 0);
  private final MemoryStore store = new MemoryStore(false);

  private static PartitionLog owner(ObjectStore store) {
    PartitionLog log = new PartitionLog(store, "", PARTITION);
    log.recover("sink", "", List::of);
    return log;
  }

  private static void commit(PartitionLog log, long next) {
    log.commit(log.progress().advancedTo(next, null, null), Counts.NONE, List.of());
  }

  private void takeOverAndPrune() {
    PartitionLog successor = owner(store);
    commit(successor, 20);
    successor.pruneBefore(successor.number());
  }

  @Test
  void aSteadyCommitListsNothing() {
    List<String> calls = new ArrayList<>();
    PartitionLog log =
        owner(
            MemoryStore.intercept(
                store,
                (method, arguments, real) -> {
                  calls.add(method);
                  return real.get();
                }));
    calls.clear();
    commit(log, 1);
    commit(log, 2);
    assertThat(calls).containsExactly("create", "get", "create", "get");
  }

  @Test
  void anEntryThatLandsAgainAfterItWasPrunedIsNoWitness() {
    List<Supplier<Object>> late = new ArrayList<>();
    PartitionLog stalled =
        owner(
            new RetryingStore(
                MemoryStore.intercept(
                    store,
                    (method, arguments, real) -> {
                      if (!method.equals("create") || !late.isEmpty()) return real.get();
                      late.add(real);
                      throw new StoreException(StoreException.Reason.TRANSIENT, "timed out", null);
                    }),
                (attempt, failure) -> {}));
    takeOverAndPrune();
    assertThat(late.get(0).get()).isEqualTo(true);
    assertThatThrownBy(() -> commit(stalled, 99)).isInstanceOf(FencedException.class);
  }

  @Test
  void aFollowerDoesNotTakeAStalledWritersEntryForTheNewest() {
    PartitionLog stalled = owner(store);
    owner(store);
    AtomicBoolean hasRaced = new AtomicBoolean();
    ObjectStore racing =
        MemoryStore.intercept(
            store,
            (method, arguments, real) -> {
              if (method.equals("get") && !hasRaced.getAndSet(true)) {
                takeOverAndPrune();
                assertThatThrownBy(() -> commit(stalled, 99)).isInstanceOf(FencedException.class);
              }
              return real.get();
            });
    assertThat(new LogFollower<>(racing, "", log -> log.progress().nextOffset()).read("events"))
        .isEqualTo(Map.of(PARTITION, 20L));
  }
}
