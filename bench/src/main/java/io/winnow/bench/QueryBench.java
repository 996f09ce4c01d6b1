package io.winnow.bench;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.winnow.bench.peer.Baseline;
import java.io.BufferedOutputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;

/** DuckDB on Winnow's file through its views, and on AvroParquetWriter's file with plain maps. */
final class QueryBench {
  private static final int WHOLE_MAPS = 100_000;

  private QueryBench() {}

  static ObjectNode run(Options options) throws Exception {
    DataSet data = options.data("http-headers").get(0).atLeast(options.scaled(512 << 20));
    Path hot = data.write(options.settings(), options.scratch().resolve("winnow.parquet"));
    Path plain = options.scratch().resolve("plain.parquet");
    try (OutputStream out = new BufferedOutputStream(Files.newOutputStream(plain))) {
      Baseline.write(
          data.schema(),
          options.settings().pages,
          out,
          data.records(),
          Baseline.decoder(data.schema()));
    }
    try (Duck duck = new Duck()) {
      duck.define("t", hot);
      KeyQuery query = KeyQuery.choose(duck, plain);
      ObjectNode key =
          KeyQuery.time(
              duck,
              0.2 * options.scale(),
              Map.of("plain", query.onMap(Duck.text(plain)), "winnow", query.onViews("t", hot)));
      ObjectNode whole =
          KeyQuery.time(
              duck,
              0,
              Map.of(
                  "plain",
                  query.wholeMaps(Duck.text(plain), WHOLE_MAPS),
                  "winnow",
                  query.wholeMaps("t", WHOLE_MAPS)));
      ObjectNode result =
          Meter.object()
              .put("input", data.name())
              .put("records", data.records().size())
              .put("key", query.key());
      result.set("one_key_ms", key);
      result.set("whole_maps_ms", whole);
      return result
          .put("whole_maps_records", Math.min(WHOLE_MAPS, data.records().size()))
          .put("whole_maps_ratio", ratio(whole))
          .put("ratio", ratio(key));
    }
  }

  private static double ratio(JsonNode millis) {
    return Meter.round(millis.path("plain").asDouble() / millis.path("winnow").asDouble());
  }
}
