package io.winnow.integration;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.winnow.cli.Winnow;
import io.winnow.format.Fixtures;
import java.io.ByteArrayOutputStream;
import java.nio.file.Path;
import java.util.List;
import org.apache.commons.lang3.ArrayUtils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The delete command on a change log, in which customer 1 was called "one" and is now "uno". */
class ChangeLogDeleteTest {
  @TempDir Path dir;
  private final ByteArrayOutputStream said = new ByteArrayOutputStream();

  private int delete(Path table, String condition, String... more) {
    return Winnow.run(
        said,
        said,
        ArrayUtils.addAll(new String[] {"delete", table.toString(), "--where", condition}, more));
  }

  private static List<String> latest(Path table) {
    return Fixtures.duck(
        IcebergEnginesIT.winnow("views", table.toString(), "--engine", "duckdb", "--name", "log"),
        "SELECT id || ' ' || name FROM log_latest ORDER BY id");
  }

  @Test
  void itNamesTheKeyWhoseOlderEventWouldBecomeCurrent() {
    Path table = ChangeEvents.land(dir);
    assertThat(delete(table, "after.name = 'uno'")).isOne();
    assertThat(latest(table)).isEqualTo(ChangeEvents.CURRENT);
    String condition = said.toString(UTF_8).lines().toList().get(1).strip();
    assertThat(delete(table, condition)).as(condition).isZero();
    assertThat(latest(table)).containsExactly("4 cuatro", "5 cinco");
  }

  @Test
  void keepOlderLetsIt() {
    Path table = ChangeEvents.land(dir);
    assertThat(delete(table, "after.name = 'uno'", "--keep-older")).isZero();
    assertThat(latest(table)).containsExactly("1 one", "4 cuatro", "5 cinco");
  }
}
