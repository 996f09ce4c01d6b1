package io.winnow.bench;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.winnow.format.Documents;
import java.lang.management.ManagementFactory;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.function.ToDoubleFunction;

/** Measures this process, with its collector and compiler threads. */
final class Meter {
  private static final int WARM_UP_ROUNDS = 3;
  private static final int ROUNDS = 5;

  private Meter() {}

  /** In seconds. */
  record Cost(double cpu, double wall) {
    ObjectNode json() {
      return object().put("cpu_seconds", round(cpu)).put("seconds", round(wall));
    }
  }

  static ObjectNode object() {
    return Documents.JSON.createObjectNode();
  }

  /** Four significant digits. */
  static double round(double value) {
    return Double.isFinite(value)
        ? BigDecimal.valueOf(value).round(new MathContext(4)).doubleValue()
        : value;
  }

  private static long cpuNanos() {
    return ((com.sun.management.OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean())
        .getProcessCpuTime();
  }

  /** The mean cost of the work, repeated for at least this long. */
  static Cost repeat(double seconds, Callable<?> work) throws Exception {
    long cpu = cpuNanos();
    long start = System.nanoTime();
    int runs = 0;
    do {
      work.call();
      runs++;
    } while (System.nanoTime() - start < seconds * 1e9);
    return new Cost((cpuNanos() - cpu) / 1e9 / runs, (System.nanoTime() - start) / 1e9 / runs);
  }

  /**
   * Each one's median cost after a warm-up. They take turns, so that a noisy moment hits all alike.
   */
  static Map<String, Cost> compare(double roundSeconds, Map<String, Callable<?>> contenders)
      throws Exception {
    Map<String, List<Cost>> rounds = new LinkedHashMap<>();
    for (int round = -WARM_UP_ROUNDS; round < ROUNDS; round++) {
      for (Map.Entry<String, Callable<?>> contender : contenders.entrySet()) {
        Cost cost = repeat(round < 0 ? 2 * roundSeconds : roundSeconds, contender.getValue());
        if (round >= 0)
          rounds.computeIfAbsent(contender.getKey(), name -> new ArrayList<>()).add(cost);
      }
    }
    Map<String, Cost> medians = new LinkedHashMap<>();
    rounds.forEach(
        (name, costs) ->
            medians.put(name, new Cost(median(costs, Cost::cpu), median(costs, Cost::wall))));
    return medians;
  }

  private static double median(List<Cost> costs, ToDoubleFunction<Cost> part) {
    return costs.stream().mapToDouble(part).sorted().toArray()[costs.size() / 2];
  }
}
