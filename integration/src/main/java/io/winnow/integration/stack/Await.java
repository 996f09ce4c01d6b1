package io.winnow.integration.stack;

import io.winnow.lake.store.Backoff;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;

/** Polls for a condition, for a limited time. */
public final class Await {
  private Await() {}

  public static void until(String what, int seconds, BooleanSupplier condition) {
    long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(seconds);
    while (!condition.getAsBoolean()) {
      if (System.nanoTime() - deadline > 0)
        throw new IllegalStateException("waited " + seconds + " seconds for " + what);
      Backoff.sleep(100);
    }
  }
}
