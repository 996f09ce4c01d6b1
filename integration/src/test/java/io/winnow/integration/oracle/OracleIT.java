package io.winnow.integration.oracle;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.winnow.format.Fixtures;
import io.winnow.format.Slow;
import io.winnow.integration.oracle.Reader.Answer;
import io.winnow.integration.oracle.Reader.Reading;
import io.winnow.integration.oracle.Reader.Way;
import io.winnow.integration.stack.TrinoServer;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.function.Failable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIf;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Generated queries on Winnow's tables, beside the same on plain ones in the same engine. A plain
 * scan of Winnow's files must give the same answer or an error; its views and its Iceberg tables
 * must give the same answer. -Dseeds=N and -DfirstSeed=N choose the seeds.
 */
class OracleIT {
  @TempDir static Path dir;
  private static final Map<List<Object>, Landed> TABLES = new HashMap<>();

  @Test
  void duckDb() throws IOException {
    compare("DuckDB", new DuckDbReader(), 16);
  }

  @ParameterizedTest
  @ValueSource(strings = {"spark-3.5-iceberg", "spark-4.1-iceberg"})
  @Slow
  void spark(String runtime) throws IOException {
    compare(runtime, new SparkReader(runtime, dir), 4);
  }

  @Test
  @Slow
  @EnabledIf(
      value = "io.winnow.integration.stack.TrinoServer#isInstalled",
      disabledReason = "TRINO_HOME is not set")
  void trino(@TempDir Path own) throws IOException {
    try (TrinoServer trino = new TrinoServer(own).ready()) {
      compare("Trino", new TrinoReader(trino), 4);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"pandas", "polars", "pyiceberg"})
  @Slow
  void python(String library) throws Exception {
    assumeTrue(
        new ProcessBuilder("sh", "-c", "python3 -c 'import " + library + "'").start().waitFor()
            == 0,
        "python3 has no " + library);
    compare(library, new PythonReader(library, dir), 16);
  }

  private static Landed table(int seed, boolean winnow, boolean iceberg) {
    return TABLES.computeIfAbsent(
        List.of(seed, winnow, iceberg),
        key ->
            Failable.get(
                () -> {
                  Scenario scenario = new Scenario(seed);
                  if (winnow) return Landed.byWinnow(scenario, dir, iceberg);
                  return iceberg
                      ? Landed.byIcebergsWriter(scenario, dir)
                      : Landed.byAvroParquetWriter(scenario, dir);
                }));
  }

  private static void compare(String engine, Reader reader, int seeds) throws IOException {
    Map<Reading, Reading> plainFor = new LinkedHashMap<>();
    int first = Integer.getInteger("firstSeed", 0);
    for (int seed = first; seed < first + Integer.getInteger("seeds", seeds); seed++)
      for (Way way : reader.ways())
        plainFor.put(
            new Reading(table(seed, true, way == Way.ICEBERG), way),
            new Reading(
                table(seed, false, way == Way.ICEBERG), way == Way.VIEWS ? Way.WHOLE_TABLE : way));
    List<Reading> all =
        Stream.concat(plainFor.keySet().stream(), plainFor.values().stream()).distinct().toList();
    List<List<Answer>> answers = reader.answer(all);

    List<String> wrong = new ArrayList<>();
    int equal = 0;
    int errors = 0;
    int unjudged = 0;
    for (Reading reading : plainFor.keySet()) {
      List<String> queries = reading.sql(Query.Dialect.SPARK, "events");
      for (int i = 0; i < queries.size(); i++) {
        Answer got = answers.get(all.indexOf(reading)).get(i);
        Answer right = answers.get(all.indexOf(plainFor.get(reading))).get(i);
        if (right.error() != null) unjudged++;
        else if (got.error() == null && comparable(got).equals(comparable(right))) equal++;
        else if (got.error() != null
            && (reading.way() == Way.WHOLE_TABLE || reading.way() == Way.ONE_FOLDER)) errors++;
        else
          wrong.add(
              "%s, %s: %s: %s"
                  .formatted(
                      reading.landed().scenario(),
                      reading.way(),
                      queries.get(i),
                      difference(got, right)));
      }
    }
    System.out.printf(
        "%s: %d equal, %d errors of plain scans, %d wrong, %d that the plain table failed too%n",
        engine, equal, errors, wrong.size(), unjudged);
    wrong.forEach(System.out::println);
    assertThat(wrong).isEmpty();
    assertThat(equal).as("answers that were compared").isGreaterThan((errors + unjudged) / 4);
  }

  /**
   * How often each row came. Nulls count as absent, as do the columns that only one side can have.
   */
  private static Map<Object, Long> comparable(Answer answer) {
    return answer.rows().stream()
        .map(Fixtures::loose)
        .map(
            row -> {
              if (row instanceof Map<?, ?> columns)
                columns
                    .keySet()
                    .removeIf(name -> name.toString().matches("partition|_overflow|own_.*"));
              return row;
            })
        .collect(Collectors.groupingBy(row -> row, Collectors.counting()));
  }

  private static String difference(Answer got, Answer right) {
    if (got.error() != null) return StringUtils.abbreviate(got.error(), 300);

    return "%d rows for %d, with %s and without %s"
        .formatted(
            got.rows().size(), right.rows().size(), oneOnlyIn(got, right), oneOnlyIn(right, got));
  }

  private static List<Object> oneOnlyIn(Answer one, Answer other) {
    Map<Object, Long> others = comparable(other);
    return comparable(one).keySet().stream()
        .filter(row -> !others.containsKey(row))
        .limit(1)
        .toList();
  }
}
