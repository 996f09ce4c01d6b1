package io.winnow.integration;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.winnow.format.Fixtures;
import io.winnow.format.Slow;
import io.winnow.integration.stack.Await;
import io.winnow.integration.stack.Child;
import io.winnow.integration.stack.Runtimes;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;
import org.apache.commons.lang3.function.Failable;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.DisabledIfSystemProperty;
import org.junit.jupiter.api.io.TempDir;

/**
 * Runs the README's and the manual's bin/winnow commands in order, as a reader would, and checks
 * their links.
 */
class DocsIT {
  @TempDir Path dir;

  private static List<Path> pages() {
    return Stream.concat(
            Stream.of("README.md", "CHANGELOG.md", "CONTRIBUTING.md").map(Runtimes.HOME::resolve),
            FileUtils.listFiles(Runtimes.HOME.resolve("docs").toFile(), null, false).stream()
                .map(File::toPath)
                .sorted())
        .toList();
  }

  static Stream<String> blocks(Path page, String language) {
    return Pattern.compile("(?s)```" + language + "\n(.*?)```")
        .matcher(Failable.get(() -> Files.readString(page)))
        .results()
        .map(block -> block.group(1));
  }

  private Child shell(String command) throws IOException {
    return new Child(
        command,
        dir.resolve("commands.log"),
        List.of("bash", "-c", command),
        Map.of("WINNOW_OPTS", "-Djava.io.tmpdir=" + Files.createDirectories(dir.resolve("tmp"))));
  }

  @BeforeEach
  void linkTheCheckout() throws IOException {
    Files.createSymbolicLink(dir.resolve("bin"), Runtimes.HOME.resolve("bin"));
  }

  private void runCommandsOf(List<Path> pages) throws IOException {
    for (String command :
        pages.stream()
            .flatMap(page -> blocks(page, "sh"))
            .flatMap(String::lines)
            .filter(
                line ->
                    line.startsWith("bin/winnow ")
                        && !line.startsWith("bin/winnow bench")
                        && !line.contains("--keep"))
            .toList())
      try (Child child = shell(command)) {
        child.awaitSuccess(900);
      }
    assertThat(dir.resolve("commands.log"))
        .content(UTF_8)
        .contains("All 50000 records came back, once and equal.");
    // A reader runs them in the checkout, so what they write must be nothing that it has.
    assertThat(List.of(dir.toFile().list()))
        .filteredOn(name -> !List.of("bin", "tmp", "commands.log").contains(name))
        .map(name -> "/" + name + (Files.isDirectory(dir.resolve(name)) ? "/" : ""))
        .isSubsetOf(Files.readAllLines(Runtimes.HOME.resolve(".gitignore")));
  }

  @Test
  @DisabledIfSystemProperty(named = "slow", matches = "true", disabledReason = "all pages are run")
  void theReadmesCommandsWork() throws IOException {
    runCommandsOf(pages().subList(0, 1));
  }

  @Test
  @Slow
  void theCommandsOfAllPagesWork() throws IOException {
    runCommandsOf(pages());
    assertThat(dir.resolve("commands.log"))
        .content(UTF_8)
        .contains("ok: 50000 records", "rows, each once and current.");
    String recipe =
        blocks(Runtimes.HOME.resolve("docs/reading.md"), "sql").findFirst().orElseThrow();
    assertThat(Fixtures.duck(Files.readString(dir.resolve("views.sql")), recipe)).hasSize(20);
  }

  @Test
  @Slow
  void aKeptDemoTakesRecordsAndLeavesNothingBehindWhenItIsInterrupted() throws IOException {
    // SIGINT may be ignored by inheritance where tests run. SIGTERM takes the same path as Ctrl-C.
    try (Child demo = shell("exec bin/winnow demo --keep -c rotate.max.age.ms=1000")) {
      Await.until(
          "the demo's advice",
          600,
          () -> {
            demo.requireAlive();
            return demo.output().contains("  curl ");
          });
      List<String> advice =
          demo.output().lines().filter(line -> line.matches("  (echo|bin/winnow) .*")).toList();
      try (Child user =
          shell(advice.get(0) + " && until " + advice.get(1) + " | grep red; do sleep 1; done")) {
        user.awaitSuccess(120);
        assertThat(user.output()).endsWith("{\"id\":1,\"tags\":{\"color\":\"red\"}}\n");
      }
      List<ProcessHandle> started =
          ProcessHandle.of(demo.pid()).orElseThrow().descendants().toList();
      demo.signal("TERM");
      Await.until("the demo to end", 60, () -> ProcessHandle.of(demo.pid()).isEmpty());
      assertThat(started).hasSize(3).noneMatch(ProcessHandle::isAlive);
      assertThat(dir.resolve("tmp")).isEmptyDirectory();
    }
  }

  @Test
  void linksLeadToFiles() throws IOException {
    for (Path page : pages())
      Pattern.compile("]\\(([^):#]+)[)#]")
          .matcher(Files.readString(page))
          .results()
          .forEach(link -> assertThat(page.resolveSibling(link.group(1))).exists());
  }
}
