package io.winnow.bench;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.winnow.bench.peer.Baseline;
import io.winnow.format.avro.AvroInput;
import io.winnow.format.avro.AvroPlan;
import io.winnow.format.file.RecordKeys;
import io.winnow.format.input.Row;
import io.winnow.format.settings.WriterSettings;
import io.winnow.format.write.FileWriter;
import io.winnow.format.write.SharedSchema;
import java.io.OutputStream;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** How CPU and memory grow with declared columns, with records, and with partitions. */
final class ColumnsBench {
  private ColumnsBench() {}

  static ObjectNode run(Options options) throws Exception {
    ObjectNode result = Meter.object();
    ArrayNode rows = result.putArray("cases");
    WriterSettings settings = options.settings();
    int records = options.scaled(20_000);
    for (int columns : new int[] {200, 2000, 20_000}) {
      options.progress().println(columns + " columns");
      DataSet data = Generated.wide(columns, Math.min(records, 5000));
      AvroPlan plan = new AvroPlan(data.schema(), settings);
      for (int[] shape : new int[][] {{records, 1}, {10 * records, 1}, {10 * records, 10}}) {
        List<byte[]> input = data.slice(0, shape[0]).records();
        double cpu =
            requireNonNull(
                    Meter.compare(
                            0.2 * options.scale(),
                            Map.of("", () -> finish(fill(plan, settings, input, shape[1]))))
                        .get(""))
                .cpu();
        long before = liveHeap();
        List<FileWriter> open = fill(plan, settings, input, shape[1]);
        long held = liveHeap() - before;
        finish(open);
        rows.addObject()
            .put("columns", columns)
            .put("records", shape[0])
            .put("partitions", shape[1])
            .put("avro_bytes_per_record", data.bytes() / data.records().size())
            .put("cpu_ns_per_record", Meter.round(cpu * 1e9 / shape[0]))
            .put("heap_bytes_per_record", held / shape[0]);
      }
      if (columns == 2000) {
        DataSet file = data.slice(0, records);
        Map<String, Meter.Cost> costs =
            Meter.compare(
                0.2 * options.scale(),
                Map.of(
                    "winnow",
                    () -> file.write(plan, settings, OutputStream.nullOutputStream()),
                    "baseline",
                    () ->
                        Baseline.write(
                            file.schema(),
                            settings.pages,
                            OutputStream.nullOutputStream(),
                            file.records(),
                            Baseline.decoder(file.schema()))));
        result.put(
            "ratio",
            Meter.round(
                requireNonNull(costs.get("baseline")).cpu()
                    / requireNonNull(costs.get("winnow")).cpu()));
      }
    }
    return result;
  }

  /** Partitions take turns as a consumer's polls give them. */
  private static List<FileWriter> fill(
      AvroPlan plan, WriterSettings settings, List<byte[]> records, int partitions) {
    SharedSchema table = SharedSchema.local();
    List<FileWriter> files =
        Stream.generate(() -> new FileWriter(settings, table, OutputStream.nullOutputStream()))
            .limit(partitions)
            .toList();
    for (int i = 0; i < records.size(); i++)
      files.get(i / 500 % partitions).write(Row.of(new AvroInput(plan, records.get(i), 0)));
    return files;
  }

  private static long finish(List<FileWriter> files) {
    return files.stream().mapToLong(file -> file.finish(new RecordKeys(), Map.of()).bytes()).sum();
  }

  private static long liveHeap() {
    ManagementFactory.getMemoryMXBean().gc();
    return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
  }
}
