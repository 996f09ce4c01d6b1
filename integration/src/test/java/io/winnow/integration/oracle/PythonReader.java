package io.winnow.integration.oracle;

import io.winnow.format.Documents;
import io.winnow.integration.stack.Child;
import io.winnow.integration.stack.Runtimes;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** pandas, polars or pyiceberg, by way of oracle.py. */
record PythonReader(String library, Path folder) implements Reader {
  @Override
  public List<Way> ways() {
    return library.equals("pyiceberg")
        ? List.of(Way.ICEBERG)
        : List.of(Way.WHOLE_TABLE, Way.ONE_FOLDER);
  }

  /**
   * pyiceberg takes != to be true of the files from before a column was added, whoever wrote them.
   * The plain table has no such files, so that condition is left out.
   */
  private Map<String, Object> asked(Query query, Scenario scenario) {
    Map<String, Object> asked = query.forPython();
    if (library.equals("pyiceberg")
        && query.operator().equals("!=")
        && scenario.beginsLate(query.tested().shapes().get(0))) asked.remove("where");
    return asked;
  }

  @Override
  public List<List<Answer>> answer(List<Reading> readings) throws IOException {
    Path job =
        Files.writeString(
            folder.resolve(library + ".json"),
            Documents.text(
                readings.stream()
                    .map(
                        reading ->
                            Map.of(
                                "path",
                                reading.path().toString(),
                                "queries",
                                reading.landed().scenario().queries.stream()
                                    .map(query -> asked(query, reading.landed().scenario()))
                                    .toList()))
                    .toList()));
    try (Child python =
        new Child(
            library,
            folder.resolve(library + ".log"),
            List.of(
                "python3",
                Runtimes.HOME.resolve("integration/src/test/resources/oracle.py").toString(),
                library,
                job.toString(),
                job + ".answers"),
            Map.of())) {
      python.awaitSuccess(3000);
    }
    Iterator<String> lines = Files.readAllLines(Path.of(job + ".answers")).iterator();
    return readings.stream()
        .map(
            reading ->
                Stream.generate(lines::next)
                    .limit(reading.landed().scenario().queries.size() + 1L)
                    .map(Answer::parse)
                    .toList())
        .toList();
  }
}
