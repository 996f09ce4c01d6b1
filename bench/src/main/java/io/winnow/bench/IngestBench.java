package io.winnow.bench;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.winnow.bench.peer.PeerSink;
import io.winnow.format.EnumNames;
import io.winnow.format.schema.Types;
import io.winnow.integration.stack.LocalStack;
import io.winnow.integration.stack.Registry;
import io.winnow.integration.stack.Relay;
import io.winnow.integration.stack.RestCatalogServer;
import io.winnow.integration.stack.S3Server;
import io.winnow.integration.stack.StructConverter;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.ToDoubleFunction;
import java.util.stream.IntStream;
import org.apache.avro.Schema;
import org.apache.kafka.clients.producer.ProducerRecord;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.model.S3Object;

/**
 * Drains one topic with each sink, on real workers that keep running. In each round the topic gets
 * all records again, and the sinks take turns to drain them. All commit every ten seconds, with
 * zstd at one level, and have one task unless tasks.max is given. With table.format=iceberg or
 * value.format=json, only Winnow and Apache's sink run.
 */
final class IngestBench {
  private static final String TOPIC = "events";
  private static final String COMMIT_MILLIS = ApacheSink.COMMIT_MILLIS;
  private static final int PARTITIONS = 2;
  private static final int MAX_WARM_UPS = 12;

  private enum Contender {
    DISCARD,
    WINNOW,
    WINNOW_IN_ICEBERG,
    WINNOW_BEHIND_CONVERTER,
    USUAL,
    ICEBERG
  }

  /** A sink, with the relay that counts its requests to the store. */
  private record Running(
      Contender kind, MeasuredSink sink, Relay store, Map<String, String> config) {
    void resume() {
      sink.worker.rest().resume(sink.name);
    }

    void pause() {
      sink.worker.rest().pause(sink.name);
    }
  }

  private record Drain(WorkerCpu cpu, long requests) {}

  private final Options options;
  private final LocalStack stack;
  private final int catalogPort;
  private final List<byte[]> values;
  private final List<Running> sinks = new ArrayList<>();
  private final ObjectNode result = Meter.object();

  private IngestBench(Options options, LocalStack stack, int catalogPort, List<byte[]> values) {
    this.options = options;
    this.stack = stack;
    this.catalogPort = catalogPort;
    this.values = values;
  }

  static ObjectNode run(Options options) throws IOException {
    try (LocalStack stack = new LocalStack();
        RestCatalogServer catalog = new RestCatalogServer(stack.folder(), stack.s3.port())) {
      ApacheSink.install(stack);
      DataSet real = options.data("debian-packages").get(0);
      IngestBench bench =
          new IngestBench(
              options,
              stack,
              catalog.port(),
              values(real, options, stack.registry.register(real.schema())));
      bench.result.put("input", real.name()).put("records", bench.values.size());
      try {
        return bench.run();
      } finally {
        for (Running running : bench.sinks) {
          running.sink.close();
          running.store.close();
        }
      }
    }
  }

  private static List<byte[]> values(DataSet real, Options options, int schemaId)
      throws IOException {
    options.progress().println("Making records that are like the input's, and not copies");
    int count =
        (int) Math.max(2, (long) options.scaled(640 << 20) * real.records().size() / real.bytes());
    DataSet data =
        options.inputs().contains(Options.FLAT)
            ? FlatRecords.generate(count)
            : new Resampler(real).sample(count, (record, row) -> {});
    // The heap has no room for both forms of all records.
    Schema schema = data.schema();
    List<byte[]> values = new ArrayList<>(data.records());
    data = new DataSet(real.name(), schema, List.of());
    for (int i = 0; i < values.size(); i++)
      values.set(
          i,
          options.isJson() ? data.asJson(values.get(i)) : Registry.wire(schemaId, values.get(i)));
    return values;
  }

  private ObjectNode run() throws IOException {
    stack.topics.create(TOPIC, PARTITIONS);
    boolean isBesideApache = options.isIceberg() || options.isJson();
    for (Contender kind :
        isBesideApache
            ? EnumSet.of(Contender.WINNOW, Contender.ICEBERG)
            : EnumSet.allOf(Contender.class)) {
      Relay store = new Relay(stack.s3.port());
      sinks.add(
          new Running(
              kind, new MeasuredSink(stack, EnumNames.of(kind)), store, config(kind, store)));
      Types.last(sinks).sink.worker.ready();
    }
    fill();
    for (Running running : sinks) {
      Drain cold = drain(running, () -> running.sink.configure(running.config));
      String folder =
          (running.kind == Contender.ICEBERG ? "warehouse/lake/" : "") + running.sink.name + "/";
      resultOf(running).put("bytes_stored", bytesBeneath(folder)).set("cold", json(cold));
    }
    watchHeaps();
    warmUp();
    measure();
    if (!isBesideApache)
      result
          .put("ratio_in_iceberg", ratio(Contender.WINNOW_IN_ICEBERG, "warm"))
          .put("ratio_behind_converter", ratio(Contender.WINNOW_BEHIND_CONVERTER, "warm"));
    return result
        .put("ratio_cold", ratio(Contender.WINNOW, "cold"))
        .put("ratio", ratio(Contender.WINNOW, "warm"));
  }

  /** Compares one of Winnow's sinks with the better peer. */
  private double ratio(Contender ours, String drain) {
    ToDoubleFunction<Contender> rate =
        sink ->
            result.path(EnumNames.of(sink)).path(drain).path("records_per_cpu_second").asDouble();
    return Meter.round(
        rate.applyAsDouble(ours)
            / Math.max(rate.applyAsDouble(Contender.USUAL), rate.applyAsDouble(Contender.ICEBERG)));
  }

  private void watchHeaps() {
    fill();
    for (Running running : sinks)
      try (HeapWatch heap = new HeapWatch(running.sink.worker.process())) {
        drain(running, running::resume);
        resultOf(running).put("peak_heap_bytes", heap.peakBytes());
      }
  }

  /**
   * Goes on until each worker has had a drain with a nearly idle compiler. These drains are not
   * measured, so the sinks save time by running side by side.
   */
  private void warmUp() {
    RapidCommits.run(
        options,
        stack,
        sinks.stream().map(Running::sink).toList(),
        PARTITIONS,
        number ->
            new ProducerRecord<>(
                RapidCommits.TOPIC,
                (int) (number % PARTITIONS),
                null,
                values.get((int) (number % values.size()))));
    Set<Contender> warm = EnumSet.noneOf(Contender.class);
    for (int i = 0; i < options.scaled(MAX_WARM_UPS) && warm.size() < sinks.size(); i++) {
      fill();
      List<WorkerCpu> before = sinks.stream().map(running -> running.sink.cpu()).toList();
      sinks.forEach(Running::resume);
      sinks.forEach(running -> running.sink.awaitEndOf(TOPIC));
      for (int s = 0; s < sinks.size(); s++)
        if (sinks.get(s).sink.cpu().since(before.get(s)).isWarm()) warm.add(sinks.get(s).kind);
      sinks.forEach(Running::pause);
      options.progress().println("Warm after " + (i + 1) + " more drains: " + warm);
    }
  }

  /**
   * The sinks take turns for two drains, and for more until each has had a warm one. A sink's
   * cheapest warm drain counts. If it has had none, the result's compiler share shows that.
   */
  private void measure() {
    Comparator<Drain> warmAndCheapFirst =
        Comparator.<Drain, Boolean>comparing(drain -> !drain.cpu.isWarm())
            .thenComparingDouble(drain -> drain.cpu.seconds());
    List<Drain> best = new ArrayList<>(round());
    int rounds = 1;
    do {
      List<Drain> next = round();
      for (int i = 0; i < sinks.size(); i++)
        best.set(i, Collections.min(List.of(best.get(i), next.get(i)), warmAndCheapFirst));
    } while (++rounds < options.scaled(MAX_WARM_UPS)
        && !best.stream().allMatch(drain -> drain.cpu.isWarm()));
    for (int i = 0; i < sinks.size(); i++) resultOf(sinks.get(i)).set("warm", json(best.get(i)));
  }

  private List<Drain> round() {
    fill();
    return sinks.stream().map(running -> drain(running, running::resume)).toList();
  }

  private void fill() {
    stack.topics.send(
        IntStream.range(0, values.size())
            .mapToObj(
                i ->
                    new ProducerRecord<>(
                        TOPIC,
                        (int) ((long) PARTITIONS * i / values.size()),
                        null,
                        values.get(i))));
  }

  /** Starts or resumes a connector, and pauses it once it has committed the whole topic. */
  private Drain drain(Running running, Runnable start) {
    WorkerCpu before = running.sink.cpu();
    long requests = running.store.requests();
    start.run();
    running.sink.awaitEndOf(TOPIC);
    Drain drain = new Drain(running.sink.cpu().since(before), running.store.requests() - requests);
    running.pause();
    options.progress().println("Drained with " + running.sink.name + ": " + json(drain));
    return drain;
  }

  private ObjectNode json(Drain drain) {
    return drain
        .cpu
        .json()
        .put("records_per_cpu_second", Meter.round(values.size() / drain.cpu.seconds()))
        .put("s3_requests", drain.requests);
  }

  private ObjectNode resultOf(Running running) {
    return result.withObjectProperty(running.sink.name);
  }

  private long bytesBeneath(String folder) {
    try (S3Client client = S3Server.client(stack.s3.port())) {
      return client
          .listObjectsV2Paginator(request -> request.bucket(S3Server.BUCKET).prefix(folder))
          .contents()
          .stream()
          .mapToLong(S3Object::size)
          .sum();
    }
  }

  private Map<String, String> config(Contender sink, Relay store) {
    String name = EnumNames.of(sink);
    Map<String, String> config = stack.connector(TOPIC);
    config.putAll(S3Server.settings(store.port()));
    config.putAll(options.config("topics.dir", name));
    boolean readsBytes = sink == Contender.WINNOW || sink == Contender.WINNOW_IN_ICEBERG;
    if (readsBytes || sink == Contender.WINNOW_BEHIND_CONVERTER)
      config.put("rotate.max.age.ms", COMMIT_MILLIS);
    else config.put("connector.class", PeerSink.class.getName());
    if (sink == Contender.WINNOW_IN_ICEBERG || (readsBytes && options.isIceberg())) {
      config.put("table.format", "iceberg");
      config.putAll(RestCatalogServer.settings(catalogPort));
      config.put("iceberg.tables", "lake." + name);
    }
    if (sink == Contender.DISCARD) config.put("discard", "true");
    if (!readsBytes && sink != Contender.DISCARD)
      config.putAll(
          Map.of(
              "value.converter",
              StructConverter.class.getName(),
              "value.converter.schema.registry.url",
              stack.registry.url()));
    if (sink == Contender.ICEBERG) {
      config.putAll(ApacheSink.config(stack, name, "lake." + name, options));
      config.putAll(RestCatalogServer.settingsForApachesSink(catalogPort, store.port()));
      // Without evolution, it would drop the keys that its first record lacks.
      if (options.isJson())
        config.putAll(
            Map.of(
                "value.converter",
                "org.apache.kafka.connect.json.JsonConverter",
                "value.converter.schemas.enable",
                "false",
                "iceberg.tables.evolve-schema-enabled",
                "true"));
    }
    return config;
  }
}
