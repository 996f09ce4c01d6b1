package io.winnow.lake.simulation;

import io.winnow.lake.MemoryStore;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.store.RetryingStore;
import io.winnow.lake.store.StoreException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.commons.lang3.concurrent.BasicThreadFactory;

/**
 * Runs actors one at a time. At each store call a seed decides who goes on, and what goes wrong.
 */
final class Scheduler {
  private static final ExecutorService THREADS =
      Executors.newCachedThreadPool(BasicThreadFactory.builder().daemon(true).build());

  private static final class Crash extends RuntimeException {
    Crash() {
      super(null, null, false, false);
    }
  }

  private final class Actor {
    final Semaphore turn = new Semaphore(0);
    int stalledUntil;
    boolean dead;

    Object call(String method, Object[] arguments, Supplier<Object> real) {
      if (dead) throw new Crash();
      boolean writes = !method.matches("get|read|head|labels|page|uploads");
      if (random.nextDouble() < stalls * (writes ? 2 : 1))
        stalledUntil = calls + random.nextInt(longestStall);
      if (stalledUntil > calls || random.nextInt(6) == 0) {
        handOver();
        turn.acquireUninterruptibly();
      }
      if (!late.isEmpty() && random.nextInt(20) == 0)
        land(late.remove(random.nextInt(late.size())));
      dead = ++calls == crashAt || random.nextDouble() < faults / 8;
      if (dead) {
        if (writes && random.nextBoolean()) land(real);
        throw new Crash();
      }
      if (random.nextDouble() >= faults) return real.get();
      // A 409, 500 or 503; or a timeout, of a write that has landed or that lands later.
      int kind = writes ? random.nextInt(3) : 0;
      if (kind == 1) land(real);
      if (kind == 2) late.add(real);
      throw new StoreException(StoreException.Reason.TRANSIENT, method + " failed", null);
    }
  }

  final Random random;
  private final ObjectStore store;
  private final int crashAt;
  private final double faults;
  private final double stalls;
  private final int longestStall;
  private final List<Actor> actors = new ArrayList<>();
  private final List<Supplier<Object>> late = new ArrayList<>();
  private final Semaphore finished = new Semaphore(0);
  private Throwable failure;
  int calls;

  /** Whoever makes store call number {@code crashAt} dies there. */
  Scheduler(long seed, int crashAt, ObjectStore store) {
    random = new Random(new SplittableRandom(seed).nextLong());
    this.store = store;
    this.crashAt = crashAt;
    faults = random.nextInt(3) * 0.04;
    stalls = 0.02 + random.nextInt(3) * 0.03;
    longestStall = 30 << random.nextInt(3);
  }

  private static void land(Supplier<Object> write) {
    try {
      Object unused = write.get();
    } catch (StoreException e) {
      /* Nobody waits for this answer. */
    }
  }

  /** The actor's store retries, and now and then gives up, as a task does that is being closed. */
  void add(int startAtCall, Consumer<ObjectStore> body) {
    Actor actor = new Actor();
    actor.stalledUntil = startAtCall;
    actors.add(actor);
    THREADS.execute(
        () -> {
          actor.turn.acquireUninterruptibly();
          try {
            body.accept(
                new RetryingStore(
                    MemoryStore.intercept(store, actor::call),
                    (attempt, cause) -> {
                      if (random.nextInt(10) == 0) throw new Crash();
                    }));
          } catch (Crash e) {
            /* The others go on. */
          } catch (RuntimeException | Error e) {
            failure = failure == null ? e : failure;
          }
          actors.remove(actor);
          handOver();
        });
  }

  private void handOver() {
    List<Actor> awake = actors.stream().filter(actor -> actor.stalledUntil <= calls).toList();
    if (actors.isEmpty()) {
      finished.release();
      return;
    }
    Actor next =
        awake.isEmpty()
            ? Collections.min(actors, Comparator.comparingInt(actor -> actor.stalledUntil))
            : awake.get(random.nextInt(awake.size()));
    next.stalledUntil = 0;
    next.turn.release();
  }

  void run() {
    handOver();
    finished.acquireUninterruptibly();
    late.forEach(Scheduler::land);
    if (failure != null) throw new AssertionError(failure.toString(), failure);
  }
}
