package io.winnow.cli;

import io.winnow.format.Documents;
import io.winnow.format.layout.LayoutJson;
import io.winnow.format.schema.MapLayout;
import io.winnow.format.schema.Types;
import io.winnow.format.settings.WriterSettings;
import io.winnow.format.write.FileWriter;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Collectors;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
    name = "convert",
    description =
        "Writes an Avro container or JSON Lines file as Parquet, through the connector's writer.")
final class Convert extends Base {
  @Parameters(index = "0", paramLabel = "IN")
  Path input;

  @Parameters(index = "1", paramLabel = "OUT.parquet")
  Path output;

  @Override
  int run() throws IOException {
    WriterSettings settings = new WriterSettings(config);
    Path target = output.toAbsolutePath();
    if (Files.isDirectory(target) || (Files.exists(target) && Files.isSameFile(input, target)))
      throw new IOException(output + " is a folder or the input; name a new file");
    if (settings.emptyColumns == WriterSettings.EmptyColumns.DECLARE)
      err().println("winnow: with empty.columns=declare, only Winnow's reader opens the file");
    Files.createDirectories(target.getParent());
    Path partial =
        target.resolveSibling("." + target.getFileName() + "." + UUID.randomUUID() + ".partial");
    try {
      FileWriter.Summary file;
      try (OutputStream out = new BufferedOutputStream(Files.newOutputStream(partial))) {
        file = new InputFile(input).convert(settings, out);
      }
      Files.move(partial, target, StandardCopyOption.ATOMIC_MOVE);
      Set<String> maps =
          LayoutJson.shredded(file.type()).stream().map(Types::dotted).collect(Collectors.toSet());
      settings.shredColumns.stream()
          .filter(
              path ->
                  !path.equals("*") && !maps.contains(path) && settings.layout != MapLayout.PLAIN)
          .forEach(
              path ->
                  err()
                      .println(
                          "winnow: map.shredding.columns: the input has no map "
                              + Documents.quote(path)
                              + " that can be shredded"));
      out()
          .printf(
              "%s: %d records, %s, %d sidecars, %d columns omitted%n",
              output,
              file.rows(),
              Sizes.of(file.bytes()),
              LayoutJson.shredded(file.type()).stream()
                  .mapToInt(map -> Types.last(map).sidecars().size())
                  .sum(),
              file.omittedColumns());
      return 0;
    } finally {
      Files.deleteIfExists(partial);
    }
  }
}
