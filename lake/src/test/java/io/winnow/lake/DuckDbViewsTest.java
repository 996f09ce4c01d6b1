package io.winnow.lake;

import static io.winnow.format.Fixtures.datum;
import static io.winnow.format.Fixtures.duck;
import static io.winnow.format.Fixtures.duckRows;
import static io.winnow.format.Fixtures.schema;
import static io.winnow.format.Fixtures.settings;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.winnow.lake.store.LocalStore;
import io.winnow.lake.table.Table;
import io.winnow.lake.table.TableOpener;
import io.winnow.lake.views.Engine;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.avro.Schema;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DuckDbViewsTest {
  @TempDir Path dir;

  @ParameterizedTest
  @ValueSource(
      strings = {
        "sidecar sidecar sidecar sidecar",
        "copy copy copy copy",
        "plain sidecar copy sidecar",
        "variant variant variant variant"
      })
  void theViewGivesTheInputWhileKeysAndColumnsDrift(String layouts) {
    Examples.Example example = Examples.drifting(dir, layouts.split(" "));
    Examples.assertSame(duckRows("t", example.sql(Engine.DUCKDB, "t")), example.records());
    try (Table table = TableOpener.openAnyPart(example.table().toString(), Map.of())) {
      Lander.compact(table);
    }
    Examples.assertSame(duckRows("t"), example.records());
  }

  @ParameterizedTest
  @ValueSource(strings = {"http-headers", "debian-packages", "github-webhooks"})
  void theViewGivesRealInputBack(String name) throws IOException {
    Examples.Example example = Examples.real(dir, name);
    Examples.assertSame(duckRows("t", example.sql(Engine.DUCKDB, "t")), example.records());
  }

  @Test
  void aHotKeysColumnAlsoHasItsValuesFromBeforeItWasHot() {
    Examples.Example example = Examples.drifting(dir, "sidecar", "sidecar", "sidecar", "sidecar");
    assertThat(duck(example.sql(Engine.DUCKDB, "t"), "select count(tags__plain) from t_keys"))
        .containsExactly("20");
    assertThat(duck("select count(tags__plain__partial) from t_files")).containsExactly("17");
  }

  @Test
  void aConditionOnAPartitionSkipsTheOtherFiles() {
    Examples.Example example = Examples.drifting(dir, "sidecar", "sidecar", "sidecar");
    Path profile = dir.resolve("profile.json");
    assertThat(
            duck(
                example.sql(Engine.DUCKDB, "t"),
                "set enable_profiling = json",
                "set profiling_output = '" + profile + "'",
                "select sum(id) from t_keys where day = '1'"))
        .containsExactly("4190");
    assertThat(profile).content(UTF_8).contains("\"Scanning Files\": \"1/3\"");
  }

  @Test
  void siblingFilesAddNoRows() {
    Examples.Example example = Examples.withSiblings(Examples.drifting(dir, "sidecar"));
    Examples.assertSame(duckRows("t", example.sql(Engine.DUCKDB, "t")), example.records());
  }

  @Test
  void aColumnMayBeCalledFilename() {
    Schema schema =
        schema("{'type':'record','name':'R','fields':[{'name':'Filename','type':'string'}]}");
    new Lander(new LocalStore(dir), 8, settings())
        .withMetadata()
        .commit(schema, Map.of("a=1", List.of(datum(schema, "{'Filename':'x'}"))));
    assertThat(
            duckRows(
                "t",
                new Examples.Example(dir.resolve("topics/events"), List.of())
                    .sql(Engine.DUCKDB, "t")))
        .containsExactly(Map.of("Filename", "x", "a", "1"));
  }

  @Test
  void aViewFromBeforeAKeyWasHotFailsInsteadOfMissingIt() throws IOException {
    Examples.Example example = Examples.drifting(dir, "sidecar");
    Path stored = example.table().resolve("_winnow/views/duckdb.sql");
    assertThat(duck(Files.readString(stored), "select count(*) from events")).containsExactly("20");
    Examples.addDrifting(dir, "sidecar", 3);
    assertThatThrownBy(() -> duck("select count(tags['plain']) from events"))
        .hasMessageContaining("out of date");
    assertThat(duck(Files.readString(stored), "select count(tags['plain']) from events"))
        .containsExactly("18");
  }
}
