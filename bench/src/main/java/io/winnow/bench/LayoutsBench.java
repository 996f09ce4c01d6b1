package io.winnow.bench;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.winnow.format.EnumNames;
import io.winnow.format.avro.AvroPlan;
import io.winnow.format.schema.MapLayout;
import io.winnow.format.settings.WriterSettings;
import io.winnow.lake.table.TableFormat;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.Callable;

/** Size, write CPU and one key's query time in each layout of maps. */
final class LayoutsBench {
  private LayoutsBench() {}

  static ObjectNode run(Options options) throws Exception {
    int count = options.scaled(40_000);
    List<DataSet> sets = new ArrayList<>(options.data("http-headers", "debian-packages"));
    sets.addAll(
        List.of(
            Generated.repeatedKeys("long keys", "com.example.telemetry.resource.attribute.", count),
            Generated.repeatedKeys("short keys", "k", count),
            Generated.noHotKeys(count)));
    ObjectNode result = Meter.object();
    ArrayNode rows = result.putArray("data");
    for (DataSet data : sets) {
      options.progress().println(data.name());
      rows.add(measure(options, data));
    }
    JsonNode first = rows.get(0).path("query_ms");
    return result.put(
        "ratio", Meter.round(first.path("plain").asDouble() / first.path("sidecar").asDouble()));
  }

  /** Sizes are of the input as it is; times are of at least 16 MB of it. */
  private static ObjectNode measure(Options options, DataSet input) throws Exception {
    DataSet data = input.atLeast(options.scaled(16 << 20));
    ObjectNode row = Meter.object().put("input", input.name());
    ObjectNode bytes = row.putObject("bytes");
    Map<String, Callable<?>> writes = new LinkedHashMap<>();
    Map<String, String> queries = new LinkedHashMap<>();
    try (Duck duck = new Duck()) {
      KeyQuery query = null;
      for (MapLayout layout : TableFormat.layouts(options.overrides())) {
        String name = EnumNames.of(layout);
        WriterSettings settings = options.settings(WriterSettings.LAYOUT.name(), name);
        AvroPlan plan = new AvroPlan(data.schema(), settings);
        bytes.put(name, input.write(plan, settings, OutputStream.nullOutputStream()));
        writes.put(name, () -> data.write(plan, settings, OutputStream.nullOutputStream()));
        Path file = data.write(settings, options.scratch().resolve(UUID.randomUUID() + ".parquet"));
        duck.define(name + "_maps", file);
        if (query == null) query = KeyQuery.choose(duck, file);
        queries.put(name, query.onViews(name + "_maps", file));
        if (layout == MapLayout.COPY)
          query
              .onSidecar(name + "_maps", file)
              .ifPresent(sql -> queries.put("copy_sidecar_alone", sql));
      }
      ObjectNode cpu = row.putObject("write_cpu_ns_per_record");
      Meter.compare(0.2 * options.scale(), writes)
          .forEach(
              (name, cost) -> cpu.put(name, Meter.round(cost.cpu() * 1e9 / data.records().size())));
      return row.set("query_ms", KeyQuery.time(duck, 0.05 * options.scale(), queries));
    }
  }
}
