package io.winnow.connect.threads;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.CancellationException;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * Runs the store work of one group of partitions in order, on the task's shared threads. It stops
 * at the first failure.
 */
public final class WorkQueue {
  private record Job(long bytes, Runnable work) {}

  private final Executor threads;
  private final MemoryBudget budget;
  private final Deque<Job> jobs = new ArrayDeque<>();
  private boolean busy;
  private @Nullable Thread runner;
  private @Nullable Throwable failure;

  public WorkQueue(Executor threads, MemoryBudget budget) {
    this.threads = threads;
    this.budget = budget;
  }

  /** Queues work. Its bytes count against the memory budget until it has run or been dropped. */
  public synchronized void submit(long bytes, Runnable work) {
    if (failure != null) return;
    budget.addInFlight(bytes);
    jobs.add(new Job(bytes, work));
    if (!busy) {
      busy = true;
      threads.execute(this::runOne);
    }
  }

  private void runOne() {
    Job job;
    synchronized (this) {
      job = jobs.poll();
      runner = Thread.currentThread();
    }
    try {
      if (job != null) job.work.run();
    } catch (RuntimeException | Error e) {
      fail(e);
    } finally {
      budget.addInFlight(job == null ? 0 : -job.bytes);
      synchronized (this) {
        runner = null;
        // An interrupt that was meant for this job must not reach the thread's next one.
        if (failure != null) Thread.interrupted();
        busy = !jobs.isEmpty();
        // We run one job at a time and requeue, so that a busy group does not starve the
        // others.
        if (busy) threads.execute(this::runOne);
      }
    }
  }

  private synchronized void fail(Throwable cause) {
    if (failure == null) failure = cause;
    jobs.forEach(job -> budget.addInFlight(-job.bytes));
    jobs.clear();
  }

  /** Drops the queued work and interrupts the job that is running. */
  public synchronized void cancel() {
    fail(new CancellationException("the partition was closed"));
    if (runner != null) runner.interrupt();
  }

  public synchronized @Nullable Throwable failure() {
    return failure;
  }

  public synchronized boolean idle() {
    return !busy;
  }

  public synchronized int waiting() {
    return jobs.size();
  }
}
