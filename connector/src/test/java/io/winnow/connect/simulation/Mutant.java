package io.winnow.connect.simulation;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.lang.reflect.Method;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.tools.ToolProvider;
import org.apache.commons.lang3.StringUtils;

/** The lake and the connector with one rule taken out of its source, compiled and loaded apart. */
record Mutant(String rule, String file, String code, String replacement, int firstSeed) {
  Mutant(String rule, String file, String code, String replacement) {
    this(rule, file, code, replacement, 0);
  }

  /** For a rare race: the search starts at a seed that has shown it, which only saves time. */
  Mutant from(int seed) {
    return new Mutant(rule, file, code, replacement, seed);
  }

  @Override
  public String toString() {
    return rule;
  }

  /** Requires a simulation to fail at one of so many seeds. */
  void expectFailure(Class<?> simulation, int seeds, Path folder)
      throws IOException, ReflectiveOperationException {
    try (URLClassLoader loader = load(folder)) {
      Method run = loader.loadClass(simulation.getName()).getMethod("run", int.class, int.class);
      assertThatThrownBy(
              () -> {
                for (int seed = 0; seed < seeds; seed++) run.invoke(null, firstSeed + seed, -1);
              })
          .cause()
          .isInstanceOf(AssertionError.class)
          .satisfies(
              failure ->
                  System.out.println(
                      "Unless "
                          + rule
                          + ": "
                          + StringUtils.abbreviate(
                              StringUtils.normalizeSpace(failure.getMessage()), 160)));
    }
  }

  private URLClassLoader load(Path folder) throws IOException {
    Path home = Path.of(System.getProperty("winnow.home"));
    String source =
        Files.readString(
            home.resolve(
                (file.startsWith("lake/") ? "lake" : "connector")
                    + "/src/main/java/io/winnow/"
                    + file
                    + ".java"));
    Matcher found =
        Pattern.compile(Stream.of(code.split(" ")).map(Pattern::quote).collect(joining("\\s*")))
            .matcher(source);
    assertThat(found.find()).as("the source has " + code).isTrue();
    Path changed =
        Files.writeString(
            folder.resolve(Path.of(file).getFileName() + ".java"),
            found.replaceFirst(Matcher.quoteReplacement(replacement)));
    assertThat(
            ToolProvider.getSystemJavaCompiler()
                .run(
                    null,
                    null,
                    null,
                    "-proc:none",
                    "-cp",
                    System.getProperty("java.class.path"),
                    "-d",
                    folder.toString(),
                    changed.toString()))
        .isZero();
    ClassLoader others =
        new ClassLoader(Mutant.class.getClassLoader()) {
          @Override
          protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            if (name.startsWith("io.winnow.lake.") || name.startsWith("io.winnow.connect."))
              throw new ClassNotFoundException(name);
            return super.loadClass(name, resolve);
          }
        };
    return new URLClassLoader(
        new URL[] {
          folder.toUri().toURL(),
          home.resolve("lake/target/classes").toUri().toURL(),
          home.resolve("lake/target/test-classes").toUri().toURL(),
          home.resolve("connector/target/classes").toUri().toURL(),
          home.resolve("connector/target/test-classes").toUri().toURL()
        },
        others);
  }
}
