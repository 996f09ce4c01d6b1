package io.winnow.bench;

import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.protobuf.Descriptors.Descriptor;
import io.winnow.bench.peer.Baseline;
import io.winnow.format.file.RecordKeys;
import io.winnow.format.input.Row;
import io.winnow.format.mask.Mask;
import io.winnow.format.proto.ProtoPlan;
import io.winnow.format.settings.WriterSettings;
import io.winnow.format.write.FileWriter;
import io.winnow.format.write.SharedSchema;
import java.io.OutputStream;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;

/**
 * CPU per record from Protobuf bytes to a finished file, beside DynamicMessage into
 * parquet-protobuf.
 */
final class ProtobufBench {
  private ProtobufBench() {}

  static ObjectNode run(Options options) throws Exception {
    DataSet data = options.data("http-headers").get(0);
    AsProtobuf proto = new AsProtobuf(data.schema());
    List<byte[]> once = data.records().stream().map(proto::encode).toList();
    ObjectNode result = Meter.object().put("input", data.name()).put("input_records", once.size());
    double ratio = measure(options, proto.descriptor, once, result.putObject("cpu_ns_per_record"));
    return result
        .put("records_per_file", once.size())
        .put("ratio_without_repeats", ratio)
        .put("ratio", ratio);
  }

  private static double measure(
      Options options, Descriptor type, List<byte[]> records, ObjectNode cpu) throws Exception {
    WriterSettings settings = options.settings();
    ProtoPlan plan = new ProtoPlan(type, Mask.NONE, settings, fields -> {});
    Map<String, Callable<?>> paths = new LinkedHashMap<>();
    paths.put("parquet_protobuf", () -> Baseline.writeProtobuf(type, settings.pages, records));
    paths.put(
        "winnow",
        () -> {
          FileWriter writer =
              new FileWriter(settings, SharedSchema.local(), OutputStream.nullOutputStream());
          for (byte[] record : records) writer.write(Row.of(plan.read(record, 0).get(0)));
          return writer.finish(new RecordKeys(), Map.of());
        });
    Meter.compare(0.3 * options.scale(), paths)
        .forEach((name, cost) -> cpu.put(name, Meter.round(cost.cpu() * 1e9 / records.size())));
    return Meter.round(cpu.path("parquet_protobuf").asDouble() / cpu.path("winnow").asDouble());
  }
}
