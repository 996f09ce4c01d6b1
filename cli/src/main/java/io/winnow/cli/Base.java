package io.winnow.cli;

import io.winnow.format.decode.InputSettings;
import io.winnow.format.settings.Setting;
import io.winnow.format.settings.SettingException;
import io.winnow.format.settings.WriterSettings;
import io.winnow.lake.commit.FileTags;
import io.winnow.lake.merge.CompactionSettings;
import io.winnow.lake.store.StoreSettings;
import io.winnow.lake.table.TableFormat;
import java.io.IOException;
import java.io.PrintWriter;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import picocli.CommandLine;
import picocli.CommandLine.Option;

/** What all commands share: the connector's settings, and where output goes. */
abstract class Base implements Callable<Integer> {
  private static final List<String> KNOWN =
      Stream.of(
              InputSettings.ALL,
              WriterSettings.ALL,
              StoreSettings.ALL,
              CompactionSettings.ALL,
              List.<Setting<?>>of(FileTags.TAGGING, FileTags.TAGS, TableFormat.SETTING))
          .flatMap(List::stream)
          .map(Setting::name)
          .toList();
  @CommandLine.Spec CommandLine.Model.CommandSpec spec;

  @Option(names = "-c", paramLabel = "KEY=VALUE", description = "A connector setting.")
  Map<String, String> config = new LinkedHashMap<>();

  PrintWriter out() {
    return spec.commandLine().getOut();
  }

  PrintWriter err() {
    return spec.commandLine().getErr();
  }

  abstract int run() throws IOException;

  @Override
  public final Integer call() throws IOException {
    for (String name : config.keySet()) {
      if (KNOWN.contains(name) || name.startsWith("iceberg.catalog")) continue;
      Setting.nearest(name, KNOWN)
          .ifPresent(
              nearest -> {
                throw new SettingException(name, "is not a setting; did you mean " + nearest + "?");
              });
      err().println("winnow: " + name + " has no effect on this command");
    }
    return run();
  }
}
