package io.winnow.integration;

import io.winnow.integration.stack.Child;
import io.winnow.integration.stack.LocalStack;
import io.winnow.integration.stack.Runtimes;
import io.winnow.integration.stack.S3Server;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;

/** The scenarios on a local stack with one worker. */
abstract class LocalScenarios extends Scenarios {
  LocalStack stack;
  LocalStack.Worker worker;

  void start(String runtime, Map<String, String> plugins, String converter) throws IOException {
    stack = new LocalStack();
    for (Map.Entry<String, String> plugin : plugins.entrySet())
      Runtimes.plugin(stack.plugins().resolve(plugin.getKey()), plugin.getValue());
    worker =
        stack
            .worker(
                runtime, "workers", Child.small(768), Map.of("offset.flush.interval.ms", "1000"))
            .ready();
    rest = worker.rest();
    topics = stack.topics;
    s3Port = stack.s3.port();
    orderId = stack.registry.register(ORDER);
    deployment = new HashMap<>(S3Server.settings(s3Port));
    deployment.putAll(
        Map.of(
            "value.converter",
            converter,
            "value.converter.schema.registry.url",
            stack.registry.url()));
  }

  @AfterAll
  void stop() {
    stack.close();
  }
}
