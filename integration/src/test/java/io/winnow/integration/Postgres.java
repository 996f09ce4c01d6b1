package io.winnow.integration;

import io.winnow.integration.stack.Await;
import io.winnow.integration.stack.Child;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.commons.io.FileUtils;

/** A PostgreSQL server with logical decoding. POSTGRES_HOME names its installation. */
final class Postgres implements AutoCloseable {
  final int port = Child.freePort();
  private final Path folder = Files.createTempDirectory("winnow-postgres");
  private final Child server;
  private int commands;

  Postgres() throws IOException {
    Files.setPosixFilePermissions(folder, PosixFilePermissions.fromString("rwxrwxrwx"));
    run(
        "initdb",
        "-D",
        "data",
        "-U",
        "postgres",
        "-A",
        "trust",
        "-E",
        "UTF8",
        "--no-locale",
        "--no-sync");
    server =
        start(
            "postgres",
            "-D",
            "data",
            "-p",
            Integer.toString(port),
            "-h",
            "127.0.0.1",
            "-k",
            "",
            "-F",
            "-c",
            "wal_level=logical");
    Await.until(
        "PostgreSQL",
        60,
        () -> {
          server.requireAlive();
          return server.output().contains("ready to accept connections");
        });
  }

  /** Runs statements, and returns the rows that they print. */
  List<String> sql(String statements) throws IOException {
    return run(
            "psql",
            "-XAtq",
            "-v",
            "ON_ERROR_STOP=1",
            "-h",
            "127.0.0.1",
            "-p",
            Integer.toString(port),
            "-U",
            "postgres",
            "-c",
            statements)
        .lines()
        .toList();
  }

  private String run(String program, String... arguments) throws IOException {
    try (Child child = start(program, arguments)) {
      child.awaitSuccess(60);
      return child.output();
    }
  }

  private Child start(String program, String... arguments) throws IOException {
    List<String> command = new ArrayList<>();
    // PostgreSQL refuses to run as root.
    if (System.getProperty("user.name").equals("root"))
      command.addAll(List.of("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"));
    command.add(Path.of(System.getenv("POSTGRES_HOME"), "bin", program).toString());
    command.addAll(List.of(arguments));
    return new Child(program, folder.resolve(commands++ + ".log"), command, Map.of());
  }

  @Override
  public void close() throws IOException {
    server.signal("QUIT");
    server.close();
    FileUtils.deleteQuietly(folder.toFile());
  }
}
