package io.winnow.integration.demo;

import static java.util.stream.Collectors.joining;

import io.winnow.integration.stack.LocalStack;
import io.winnow.integration.stack.Runtimes;
import io.winnow.integration.stack.S3Server;
import io.winnow.lake.store.Backoff;
import io.winnow.lake.store.StoreSettings;
import io.winnow.lake.table.TableFormat;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.TreeMap;

/** Keeps the demo's stack running, with a topic and a connector for someone's own JSON records. */
record Playground(LocalStack stack, LocalStack.Worker worker, PrintWriter out) {
  private static final String TOPIC = "mine";

  /** Returns only if the worker dies. Ctrl-C ends the JVM, which stops and removes the stack. */
  void run(Map<String, String> settings) throws IOException {
    stack.topics.create(TOPIC, 1);
    Map<String, String> config = stack.connector(TOPIC);
    config.putAll(
        Map.of("value.format", "json", "rotate.max.age.ms", "2000", "map.shredding.columns", "*"));
    if ((TableFormat.of(settings) == TableFormat.ICEBERG))
      config.put(TableFormat.SETTING.name(), "iceberg");
    worker.rest().put(TOPIC, config);
    Path classpath =
        Files.writeString(
            stack.folder().resolve("kafka-tools"), "-cp \"" + Runtimes.classpath("tools") + "\"");
    Map<String, String> store = new TreeMap<>(S3Server.settings(stack.s3.port()));
    store.remove(StoreSettings.BUCKET.name());
    out.printf(
        """

        The stack keeps running until Ctrl-C, which removes all that it holds.
          Kafka    %s
          Connect  %s
          S3       %s, with the bucket lake
        The connector %4$s lands the JSON records of the topic %4$s within a few seconds. Produce some:
          echo '{"id":1,"tags":{"color":"red"}}' | java @%5$s org.apache.kafka.tools.ConsoleProducer --bootstrap-server %1$s --topic %4$s
        Query them:
          bin/winnow cat s3://lake/topics/%4$s %6$s
        See its config, which a PUT to the same address changes:
          curl %2$s/connectors/%4$s/config
        """,
        stack.topics.bootstrap(),
        worker.rest().url(),
        store.get(StoreSettings.URL.name()),
        TOPIC,
        classpath,
        store.entrySet().stream().map(setting -> "-c " + setting).collect(joining(" ")));
    out.flush();
    while (true) {
      worker.process().requireAlive();
      Backoff.sleep(1000);
    }
  }
}
