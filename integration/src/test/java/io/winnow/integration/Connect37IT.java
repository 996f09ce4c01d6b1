package io.winnow.integration;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.Map;
import org.junit.jupiter.api.BeforeAll;

/** The scenarios on the oldest worker that is supported, from bytes. */
class Connect37IT extends LocalScenarios {
  @BeforeAll
  void start() throws IOException {
    start("connect-3.7", Map.of(), "org.apache.kafka.connect.converters.ByteArrayConverter");
    assertThat(rest.call("GET", "/", null).path("version").asText()).isEqualTo("3.7.2");
  }
}
