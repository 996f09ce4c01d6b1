package io.winnow.cli;

import io.winnow.format.FormatException;
import io.winnow.format.schema.Types;
import io.winnow.lake.iceberg.read.IcebergContents;
import io.winnow.lake.metadata.TablePath;
import io.winnow.lake.metadata.TableSchema;
import io.winnow.lake.table.TableOpener;
import io.winnow.lake.views.Engine;
import io.winnow.lake.views.IcebergViews;
import io.winnow.lake.views.Stamp;
import io.winnow.lake.views.Views;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "views",
    description =
        "Prints SQL for the view N with whole maps, N_keys with a column for each hot key, and N_files. For an Iceberg table N they are N_whole and N_keys.")
final class ViewsCommand extends Base {
  @Parameters(paramLabel = "FILE_OR_TABLE")
  String location;

  @Option(names = "--engine", required = true, description = "duckdb, spark, trino or athena.")
  Engine engine;

  @Option(
      names = "--name",
      paramLabel = "N",
      description =
          "The view's name (default: the table's). For an Iceberg table, its name in the engine.")
  String name = "";

  @Override
  int run() {
    try (TablePath table = TableOpener.open(location, config)) {
      if (table.contents() instanceof IcebergContents iceberg) {
        List<String> parts =
            iceberg.name().identifier().isEmpty()
                ? List.of(Views.defaultName(table))
                : List.of(iceberg.name().identifier().split("\\."));
        if (!name.isEmpty()) parts = List.of(name.split("\\."));
        out().print(new IcebergViews(engine, parts, iceberg.type()).statements(Types.last(parts)));
        return 0;
      }
      Views views =
          new Views(
              engine,
              table,
              TableSchema.of(table),
              table.file() == null && table.store().head(table.folder() + Stamp.KEY) != null);
      views
          .refusal()
          .ifPresent(
              reason -> {
                throw new FormatException(reason);
              });
      out().print(views.sql(name.isEmpty() ? Views.defaultName(table) : name));
    }
    return 0;
  }
}
