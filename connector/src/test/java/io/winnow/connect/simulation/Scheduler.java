package io.winnow.connect.simulation;

import io.winnow.lake.MemoryStore;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.store.RetryingStore;
import io.winnow.lake.store.StoreException;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.commons.lang3.concurrent.BasicThreadFactory;

/**
 * Runs threads one at a time. At each store call a seed decides who goes on, and what goes wrong.
 */
final class Scheduler {
  private static final ExecutorService THREADS =
      Executors.newCachedThreadPool(BasicThreadFactory.builder().daemon(true).build());

  /** Some races need several stalls at certain calls, so most seeds favour one kind of place. */
  private static final List<Pattern> FOCUSES =
      Stream.of(
              "^(get|create) .*/(log|commits)/",
              "^(uploads|complete) ",
              "^page topics/events/$",
              "^(complete|head) ")
          .map(Pattern::compile)
          .toList();

  private static final class Actor {
    final Semaphore turn = new Semaphore(0);
    int sleepsUntil;
  }

  /** A worker or a command: threads that die together, and their way to the store. */
  final class Program {
    final ObjectStore store = MemoryStore.intercept(real, this::call);
    private boolean dead;

    boolean isDead() {
      return dead;
    }

    void spawn(int delay, Runnable body) {
      Actor actor = new Actor();
      actor.sleepsUntil = time + delay;
      actors.add(actor);
      THREADS.execute(
          SeededUuids.inheritedBy(
              () -> {
                actor.turn.acquireUninterruptibly();
                try {
                  body.run();
                } catch (CancellationException e) {
                  /* It has crashed or given up, and the others go on. */
                } catch (RuntimeException | Error e) {
                  failure = failure == null ? e : failure;
                }
                actors.remove(actor);
                handOver();
              }));
    }

    /** The wait before a retry. Now and then it is interrupted, as when a task is being closed. */
    void backOff() {
      if (random.nextInt(10) == 0) throw new CancellationException("gave up");
    }

    private Object call(String method, Object[] arguments, Supplier<Object> request) {
      if (dead) throw new CancellationException("crashed");
      boolean writes = !method.matches("get|read|head|labels|page|uploads");
      double stall =
          focus != null && focus.matcher(method + " " + arguments[0]).find()
              ? 0.3
              : stalls * (writes ? 2 : 1);
      if (random.nextDouble() < stall) sleep(random.nextInt(longestStall));
      else if (random.nextInt(6) == 0) sleep(0);
      if (dead) throw new CancellationException("crashed");
      if (!late.isEmpty() && random.nextInt(20) == 0)
        land(late.remove(random.nextInt(late.size())));
      time++;
      listener.accept(method, arguments[0]);
      dead = ++calls == crashAt || random.nextDouble() < faults / 16;
      if (dead || Thread.interrupted()) {
        if (writes && random.nextBoolean()) land(request);
        throw new CancellationException("crashed or interrupted");
      }
      if (random.nextDouble() >= faults) return request.get();
      // A 409, 500 or 503; or a timeout, of a write that has landed or that lands later.
      int kind = writes ? random.nextInt(3) : 0;
      if (kind == 1) land(request);
      if (kind == 2) late.add(request);
      throw new StoreException(StoreException.Reason.TRANSIENT, method + " failed", null);
    }
  }

  final Random random;
  private final ObjectStore real;
  private final int crashAt;
  private final double faults;
  private final double stalls;
  private final int longestStall;
  private Pattern focus;
  private final List<Actor> actors = new ArrayList<>();
  private final List<Supplier<Object>> late = new ArrayList<>();
  private final Semaphore finished = new Semaphore(0);
  private Actor running;
  private Throwable failure;

  /** Counted in store calls, and in waits that nobody fills with any. */
  private int time;

  int calls;

  /** Is told each store call's method and first argument. */
  BiConsumer<String, Object> listener = (method, argument) -> {};

  /** Whoever makes store call number {@code crashAt} dies there. */
  Scheduler(long seed, int crashAt, ObjectStore store) {
    random = new Random(new SplittableRandom(seed).nextLong());
    real = store;
    this.crashAt = crashAt;
    faults = random.nextInt(3) * 0.04;
    stalls = 0.01 + random.nextInt(3) * 0.025;
    longestStall = 30 << random.nextInt(3);
    focus = random.nextInt(3) == 0 ? null : FOCUSES.get(random.nextInt(FOCUSES.size()));
  }

  /** Makes stalls likely at the calls that match, in place of those that the seed chose. */
  void favour(String calls) {
    focus = Pattern.compile(calls);
  }

  private static void land(Supplier<Object> write) {
    try {
      Object unused = write.get();
    } catch (StoreException e) {
      /* Nobody waits for this answer. */
    }
  }

  /** A command of one thread, whose store retries. */
  void command(int delay, Consumer<ObjectStore> body) {
    Program program = new Program();
    program.spawn(
        delay,
        () -> body.accept(new RetryingStore(program.store, (attempt, cause) -> program.backOff())));
  }

  /** Lets others run for at least this many store calls, if they have so many to make. */
  void sleep(int ticks) {
    Actor self = running;
    self.sleepsUntil = time + ticks;
    handOver();
    self.turn.acquireUninterruptibly();
  }

  private void handOver() {
    if (actors.isEmpty()) {
      finished.release();
      return;
    }
    time = Math.max(time, actors.stream().mapToInt(actor -> actor.sleepsUntil).min().orElseThrow());
    List<Actor> awake = actors.stream().filter(actor -> actor.sleepsUntil <= time).toList();
    running = awake.get(random.nextInt(awake.size()));
    running.turn.release();
  }

  void run() {
    handOver();
    finished.acquireUninterruptibly();
    late.forEach(Scheduler::land);
    if (failure != null) throw new AssertionError(failure.toString(), failure);
  }
}
