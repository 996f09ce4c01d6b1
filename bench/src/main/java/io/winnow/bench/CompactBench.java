package io.winnow.bench;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.winnow.bench.peer.Baseline;
import io.winnow.cli.Sizes;
import io.winnow.format.settings.WriterSettings;
import io.winnow.lake.merge.CompactionSettings;
import io.winnow.lake.table.Table;
import io.winnow.lake.table.TableOpener;
import io.winnow.lake.upkeep.compact.MergeSmallFiles;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.function.ToDoubleFunction;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericRecord;
import org.apache.commons.io.FileUtils;
import org.apache.commons.lang3.function.Failable;
import org.apache.commons.lang3.function.FailableConsumer;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.parquet.avro.AvroParquetReader;
import org.apache.parquet.conf.PlainParquetConfiguration;
import org.apache.parquet.hadoop.ParquetReader;
import org.apache.parquet.hadoop.ParquetWriter;
import org.apache.parquet.hadoop.rewrite.ParquetRewriter;
import org.apache.parquet.hadoop.rewrite.RewriteOptions;
import org.apache.parquet.hadoop.util.HadoopInputFile;
import org.apache.parquet.io.InputFile;

/**
 * Merges a local folder with Winnow, with ParquetRewriter, and by decoding with parquet-avro. All
 * sync their output.
 */
final class CompactBench {
  private static final int LARGE_BYTES = 4 << 20;
  private static final int TINY_RECORDS = 30;
  private static final int ROUNDS = 7;
  private static final Configuration HADOOP = new Configuration();

  static {
    HADOOP.set("fs.file.impl", RawLocalFileSystem.class.getName());
    HADOOP.setInt("io.file.buffer.size", 64 << 10);
  }

  private final Options options;

  private CompactBench(Options options) {
    this.options = options;
  }

  static ObjectNode run(Options options) throws Exception {
    DataSet data = options.data("debian-packages").get(0);
    Path folder = Files.createDirectory(options.scratch().resolve("inputs"));
    WriterSettings settings = options.settings();
    Path large = folder.resolve("large");
    for (int records = data.records().size();
        Files.size(data.slice(0, records).write(settings, large))
            < LARGE_BYTES * Math.min(1, options.scale()); ) records += records / 4 + 1;
    // ParquetRewriter takes only files of one schema.
    WriterSettings uniform = options.settings("map.shredding.columns", "", "empty.columns", "keep");
    List<Path> tiny = new ArrayList<>();
    for (int i = 0; i < 10 * options.scaled(200); i++)
      tiny.add(
          data.slice(i * TINY_RECORDS, TINY_RECORDS).write(uniform, folder.resolve("tiny" + i)));
    CompactBench bench = new CompactBench(options);
    ObjectNode result = Meter.object().put("input", data.name());
    result.set("tiny", bench.measure(tiny));
    result.set("large", bench.measure(Collections.nCopies(10 * options.scaled(20), large)));
    return result.put("ratio", result.at("/large/cpu_ratio").asDouble());
  }

  private ObjectNode measure(List<Path> files) throws Exception {
    options
        .progress()
        .println("Merging " + files.size() + " files of " + Sizes.of(Files.size(files.get(0))));
    List<Path> tenth = files.subList(0, files.size() / 10);
    Map<String, Callable<Meter.Cost>> paths = new LinkedHashMap<>();
    paths.put("winnow", () -> winnow(files, "auto"));
    paths.put("parquet_rewriter", () -> into(out -> copy(files, out)));
    paths.put("winnow_copy_mode", () -> winnow(files, "copy"));
    paths.put("concatenate", () -> into(out -> concatenate(files, out)));
    paths.put("winnow_tenth", () -> winnow(tenth, "auto"));
    paths.put("concatenate_tenth", () -> into(out -> concatenate(tenth, out)));
    Map<String, Meter.Cost> costs = Meter.least(ROUNDS, paths);
    Meter.Cost winnow = requireNonNull(costs.get("winnow"));
    into(out -> rewrite(tenth.subList(0, (tenth.size() + 3) / 4), out));
    Meter.Cost rewrite = into(out -> rewrite(files, out));
    ObjectNode result =
        Meter.object().put("files", files.size()).put("first_file_bytes", Files.size(files.get(0)));
    costs.forEach((name, cost) -> result.set(name, cost.json()));
    result.set("rewrite", rewrite.json());
    ToDoubleFunction<String> seconds = name -> requireNonNull(costs.get(name)).wall();
    return result
        .put(
            "time_growth_at_ten_times",
            Meter.round(winnow.wall() / seconds.applyAsDouble("winnow_tenth")))
        .put(
            "time_ratio_to_parquet_rewriter",
            Meter.round(seconds.applyAsDouble("parquet_rewriter") / winnow.wall()))
        .put("time_ratio", Meter.round(rewrite.wall() / winnow.wall()))
        .put("cpu_ratio", Meter.round(rewrite.cpu() / winnow.cpu()));
  }

  /** The disk's own cost, with no Parquet at all. */
  private static void concatenate(List<Path> files, OutputStream out) throws IOException {
    for (Path file : files) Files.copy(file, out);
  }

  /** The whole command: listing, planning, merging, checking, and deleting the inputs. */
  private Meter.Cost winnow(List<Path> files, String mode) throws Exception {
    Path folder = Files.createDirectory(options.scratch().resolve("table"));
    for (int i = 0; i < files.size(); i++)
      Files.createLink(folder.resolve("part-" + (100_000 + i) + ".parquet"), files.get(i));
    try (Table table = TableOpener.openAnyPart(folder.toString(), Map.of())) {
      MergeSmallFiles compactor =
          new MergeSmallFiles(
              table,
              CompactionSettings.of(
                  options.config(
                      "compaction.mode", mode, "compaction.target.bytes", "10000000000")),
              false,
              merged -> {});
      Meter.Cost cost = Meter.repeat(0, compactor::run);
      if (table.files().size() != 1)
        throw new IllegalStateException("the files were not all merged");
      return cost;
    } finally {
      FileUtils.deleteDirectory(folder.toFile());
    }
  }

  private Meter.Cost into(FailableConsumer<OutputStream, IOException> merge) throws Exception {
    Path output = options.scratch().resolve("merged.parquet");
    try {
      return Meter.repeat(
          0,
          () -> {
            try (OutputStream out =
                new BufferedOutputStream(Files.newOutputStream(output), 1 << 20)) {
              merge.accept(out);
            }
            try (FileChannel written = FileChannel.open(output, StandardOpenOption.WRITE)) {
              written.force(true);
            }
            return output;
          });
    } finally {
      Files.deleteIfExists(output);
    }
  }

  private static void copy(List<Path> files, OutputStream out) throws IOException {
    try (ParquetRewriter rewriter =
        new ParquetRewriter(
            new RewriteOptions.Builder(
                    new PlainParquetConfiguration(),
                    files.stream().map(Failable.asFunction(CompactBench::input)).toList(),
                    Baseline.outputFile(out))
                .build())) {
      rewriter.processBlocks();
    }
  }

  private void rewrite(List<Path> files, OutputStream out) throws IOException {
    Schema schema;
    try (ParquetReader<GenericRecord> first = reader(files.get(0))) {
      schema = first.read().getSchema();
    }
    try (ParquetWriter<Object> writer = Baseline.open(schema, options.settings().pages, out)) {
      for (Path file : files)
        try (ParquetReader<GenericRecord> in = reader(file)) {
          for (GenericRecord record = in.read(); record != null; record = in.read())
            writer.write(record);
        }
    }
  }

  /**
   * Through Hadoop's buffered stream: parquet-java's LocalInputFile copies one byte per system
   * call.
   */
  private static InputFile input(Path file) throws IOException {
    return HadoopInputFile.fromPath(new org.apache.hadoop.fs.Path(file.toUri()), HADOOP);
  }

  private static ParquetReader<GenericRecord> reader(Path file) throws IOException {
    return AvroParquetReader.<GenericRecord>builder(
            input(file),
            new PlainParquetConfiguration(Map.of("parquet.avro.add-list-element-records", "false")))
        .withDataModel(new GenericData())
        .build();
  }
}
