package io.winnow.connect.threads;

import java.util.concurrent.Executor;
import java.util.function.BooleanSupplier;

/** A task's threads, and all of its waiting. A simulation gives its own, to choose the schedule. */
public interface TaskThreads extends Executor, AutoCloseable {
  /** Runs work that may wait for the store. */
  @Override
  void execute(Runnable work);

  /** Runs a round again and again on a thread of its own, with a pause before each. */
  void repeat(Runnable round, long pauseMillis);

  /** Throws CancellationException if the thread is interrupted. */
  void sleep(long millis);

  /** Returns when the condition holds, or after the given time. */
  void await(BooleanSupplier condition, long millis);

  /** Interrupts all work. */
  @Override
  void close();
}
