package io.winnow.bench;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.winnow.integration.stack.SparkScripts;
import io.winnow.integration.stack.TrinoServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.function.Failable;

/**
 * Pairs of queries in Spark or Trino, of which the first is the baseline's and the second Winnow's.
 */
final class EngineRuns {
  private static final int RUNS = 4;

  /** A query's rows, and what it cost. */
  private record Answer(List<String> rows, double millis, long bytes) {}

  private EngineRuns() {}

  /** Each query is the last statement of a script, and all run in one process. */
  static ObjectNode inSpark(
      String runtime, Path folder, Map<String, String> settings, Map<String, List<String>> pairs)
      throws IOException {
    Map<String, List<Path>> scripts = new LinkedHashMap<>();
    for (String sql : pairs.values().stream().flatMap(List::stream).distinct().toList())
      for (int run = 0; run < RUNS; run++)
        scripts
            .computeIfAbsent(sql, unused -> new ArrayList<>())
            .add(Files.writeString(Files.createTempFile(folder, "query", ".sql"), sql));
    SparkScripts.run(
        runtime, folder, settings, scripts.values().stream().flatMap(List::stream).toList());
    return compare(
        pairs,
        (sql, run) ->
            Failable.get(
                () -> {
                  Path script = requireNonNull(scripts.get(sql)).get(run);
                  List<String> rows = SparkScripts.rowsOf(script);
                  if (rows.toString().contains("ERROR"))
                    throw new IllegalStateException(sql + " has failed: " + rows);
                  SparkScripts.Cost cost = SparkScripts.costOf(script);
                  return new Answer(
                      rows.stream().map(row -> row.replaceAll("\"[^\"]*\":", "")).toList(),
                      cost.millis(),
                      cost.bytesRead());
                }));
  }

  static ObjectNode inTrino(TrinoServer trino, String catalog, Map<String, List<String>> pairs) {
    return compare(
        pairs,
        (sql, run) -> {
          long start = System.nanoTime();
          TrinoServer.Result answer = trino.run(catalog, sql);
          return new Answer(
              answer.rows().stream().map(JsonNode::toString).toList(),
              (System.nanoTime() - start) / 1e6,
              answer.bytesRead());
        });
  }

  private static ObjectNode compare(
      Map<String, List<String>> pairs, BiFunction<String, Integer, Answer> engine) {
    ObjectNode result = Meter.object();
    pairs.forEach(
        (name, pair) -> {
          List<Answer> best =
              pair.stream()
                  .map(
                      sql ->
                          IntStream.range(0, RUNS)
                              .mapToObj(run -> engine.apply(sql, run))
                              .min(Comparator.comparingDouble(Answer::millis))
                              .orElseThrow())
                  .toList();
          if (!best.get(0).rows.equals(best.get(1).rows) || best.get(0).rows.isEmpty())
            throw new IllegalStateException(
                "these queries give different answers, or none: "
                    + pair
                    + " "
                    + StringUtils.abbreviate(best.toString(), 600));
          result
              .putObject(name)
              .put("plain_ms", Meter.round(best.get(0).millis))
              .put("winnow_ms", Meter.round(best.get(1).millis))
              .put("plain_bytes", best.get(0).bytes)
              .put("winnow_bytes", best.get(1).bytes)
              .put(
                  "bytes_ratio",
                  Meter.round((double) best.get(0).bytes / Math.max(1, best.get(1).bytes)))
              .put("ratio", Meter.round(best.get(0).millis / best.get(1).millis));
        });
    return result;
  }
}
