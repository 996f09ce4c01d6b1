package io.winnow.connect.simulation;

import io.winnow.connect.threads.TaskThreads;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.function.BooleanSupplier;

/**
 * A task's threads under the scheduler. There is one store thread, because the scheduler cannot see
 * a thread that waits for another's lock.
 */
final class ScheduledThreads implements TaskThreads {
  private final Scheduler scheduler;
  private final Scheduler.Program program;
  private final Deque<Runnable> work = new ArrayDeque<>();
  private boolean working;
  private boolean closed;

  ScheduledThreads(Scheduler scheduler, Scheduler.Program program) {
    this.scheduler = scheduler;
    this.program = program;
  }

  @Override
  public void execute(Runnable job) {
    work.add(job);
    if (working) return;
    working = true;
    program.spawn(
        0,
        () -> {
          while (!work.isEmpty()) work.remove().run();
          working = false;
        });
  }

  @Override
  public void repeat(Runnable round, long pauseMillis) {
    program.spawn(
        scheduler.random.nextInt(100),
        () -> {
          while (!closed && !program.isDead()) {
            round.run();
            scheduler.sleep(10 + scheduler.random.nextInt(60));
          }
        });
  }

  @Override
  public void sleep(long millis) {
    if (millis > 0) program.backOff();
  }

  @Override
  public void await(BooleanSupplier condition, long millis) {
    for (int turns = scheduler.random.nextInt(4); turns > 0 && !condition.getAsBoolean(); turns--)
      scheduler.sleep(4);
  }

  /** Work that is under way goes on, as it does in a worker that has stalled. */
  @Override
  public void close() {
    closed = true;
  }
}
