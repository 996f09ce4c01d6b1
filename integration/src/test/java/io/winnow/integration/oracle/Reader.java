package io.winnow.integration.oracle;

import io.winnow.format.json.JsonLines;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** An engine or a library that answers the scenarios' queries. */
interface Reader {
  /** How a table is read. Winnow's plain scans may answer with an error; the other ways may not. */
  enum Way {
    WHOLE_TABLE,
    ONE_FOLDER,
    VIEWS,
    ICEBERG
  }

  record Reading(Landed landed, Way way) {
    Path path() {
      return way == Way.ONE_FOLDER ? landed.oneFolder() : landed.table();
    }

    /** The scenario's queries, and then one for every column. */
    List<String> sql(Query.Dialect dialect, String relation) {
      return Stream.concat(
              landed.scenario().queries.stream().map(query -> query.sql(dialect, relation)),
              Stream.of("SELECT * FROM " + relation))
          .toList();
    }
  }

  /** Rows as maps, lists and scalars in any order; or, where the error is not null, none. */
  record Answer(List<Object> rows, String error) {
    static Answer of(Supplier<List<Object>> query) {
      try {
        return new Answer(query.get(), null);
      } catch (IllegalStateException e) {
        return new Answer(List.of(), e.getMessage());
      }
    }

    /** From a JSON array of rows, or a JSON string with the error. */
    static Answer parse(String line) {
      Object parsed = JsonLines.parse(line);
      return parsed instanceof List<?> rows
          ? new Answer(new ArrayList<>(rows), null)
          : new Answer(List.of(), parsed.toString());
    }
  }

  List<Way> ways();

  /** For each reading, the answers in the order of {@link Reading#sql}. */
  List<List<Answer>> answer(List<Reading> readings) throws IOException;
}
