package io.winnow.bench;

import io.winnow.integration.stack.Child;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import org.apache.commons.lang3.function.Failable;

/**
 * A worker's peak of live heap: the most that is left after a full collection, forced each second.
 */
final class HeapWatch implements AutoCloseable {
  static final List<String> JVM_OPTIONS =
      List.of("-XX:+UseG1GC", "-Xlog:gc", "-XX:+ExitOnOutOfMemoryError");
  private static final Pattern AFTER = Pattern.compile("Pause Full.*->(\\d+)M");
  private final Child worker;
  private final int from;
  private final ScheduledExecutorService thread = Executors.newSingleThreadScheduledExecutor();

  @SuppressWarnings("FutureReturnValueIgnored") // Without collections, peakBytes fails.
  HeapWatch(Child worker) {
    this.worker = worker;
    from = worker.output().length();
    ProcessBuilder collect =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "jcmd").toString(),
                "-J-XX:TieredStopAtLevel=1",
                "-J-Xshare:auto",
                Long.toString(worker.pid()),
                "GC.run")
            .redirectErrorStream(true)
            .redirectOutput(ProcessBuilder.Redirect.DISCARD);
    thread.scheduleWithFixedDelay(
        () -> Failable.run(() -> collect.start().waitFor()), 0, 1, TimeUnit.SECONDS);
  }

  long peakBytes() {
    return AFTER
        .matcher(worker.output().substring(from))
        .results()
        .mapToLong(match -> Long.parseLong(match.group(1)) << 20)
        .max()
        .orElseThrow();
  }

  @Override
  public void close() {
    thread.shutdownNow();
  }
}
