package io.winnow.connect.sink;

import java.util.concurrent.atomic.AtomicLong;

/** A task's memory: what open files hold, and what waits for the store. */
final class MemoryBudget {
  private final long limit;
  private final AtomicLong open = new AtomicLong();
  private final AtomicLong inFlight = new AtomicLong();

  MemoryBudget(long limit) {
    this.limit = limit;
  }

  void addOpen(long bytes) {
    open.setRelease(open.getPlain() + bytes);
  }

  void addInFlight(long bytes) {
    inFlight.addAndGet(bytes);
  }

  long limit() {
    return limit;
  }

  long used() {
    return open.get() + inFlight.get();
  }

  /** Open files must give some up. The rest of the budget is room for that to be uploaded in. */
  boolean crowded() {
    return open.getPlain() > limit / 4 * 3;
  }

  /** Nothing more should be read until the store has taken some. */
  boolean exhausted() {
    return used() > limit;
  }
}
