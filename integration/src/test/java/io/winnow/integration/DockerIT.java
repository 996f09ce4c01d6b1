package io.winnow.integration;

import io.winnow.integration.stack.Rest;
import io.winnow.integration.stack.Runtimes;
import io.winnow.integration.stack.S3Server;
import io.winnow.integration.stack.Topics;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.condition.EnabledIf;
import org.testcontainers.DockerClientFactory;
import org.testcontainers.containers.ComposeContainer;

/** The scenarios on the image and compose stack in the docker folder. */
@EnabledIf(value = "hasEngine", disabledReason = "there is no Docker engine")
class DockerIT extends Scenarios {
  private ComposeContainer stack;

  static boolean hasEngine() {
    return DockerClientFactory.instance().isDockerAvailable();
  }

  @BeforeAll
  void start() {
    stack =
        new ComposeContainer(Runtimes.HOME.resolve("docker/compose.yml").toFile()).withBuild(true);
    stack.start();
    rest = new Rest("http://127.0.0.1:8083");
    topics = new Topics("127.0.0.1:9092");
    s3Port = 9000;
    orderId =
        new Rest("http://127.0.0.1:8081")
            .call("POST", "/subjects/orders/versions", Map.of("schema", ORDER.toString()))
            .path("id")
            .asInt();
    deployment = new HashMap<>(S3Server.settings(s3Port));
    deployment.putAll(
        Map.of(
            "store.url",
            "http://s3",
            "value.converter",
            "org.apache.kafka.connect.converters.ByteArrayConverter",
            "value.converter.schema.registry.url",
            "http://registry:8081"));
  }

  @AfterAll
  void stop() {
    topics.close();
    stack.stop();
  }
}
