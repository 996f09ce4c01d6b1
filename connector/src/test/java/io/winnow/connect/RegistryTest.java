package io.winnow.connect;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpServer;
import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsServer;
import io.winnow.format.Documents;
import io.winnow.format.Fixtures;
import io.winnow.lake.Lander;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import org.apache.kafka.connect.sink.SinkRecord;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RegistryTest extends SinkCase {
  private static final Map<String, Object> ANSWERS =
      Map.of(
          "/schemas/ids/1",
          Map.of("schema", EVENT.toString()),
          "/schemas/guids/00000000-0000-0001-0000-000000000002",
          Map.of("schema", EVENT.toString()),
          "/schemas/ids/2",
          Map.of(
              "schema",
              "{\"type\":\"record\",\"name\":\"Outer\",\"fields\":[{\"name\":\"event\",\"type\":\"Event\"}]}",
              "references",
              List.of(Map.of("name", "Event", "subject", "event", "version", 4))),
          "/subjects/event/versions/4",
          Map.of("schema", EVENT.toString()),
          "/schemas/ids/3",
          Map.of("schema", "syntax = 3;", "schemaType", "PROTOBUF"),
          "/schemas/ids/4",
          Map.of("schema", "\"bytes\""),
          "/schemas/ids/5",
          Map.of(
              "schema",
              EVENT.toString(),
              "ruleSet",
              Map.of(
                  "domainRules",
                  List.of(
                      Map.of("name", "check", "type", "CEL", "mode", "WRITE"),
                      Map.of("name", "pii", "type", "ENCRYPT", "mode", "WRITEREAD")))),
          "/schemas/ids/1?subject=other-value",
          Map.of("schema", EVENT.toString().replace("kind", "sort")));
  private final List<String> authorizations = new CopyOnWriteArrayList<>();
  private volatile int status = 200;
  private HttpServer server;

  private String serve(HttpServer unbound) throws IOException {
    server = unbound;
    server.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    server.createContext(
        "/",
        exchange -> {
          authorizations.add(
              String.valueOf(exchange.getRequestHeaders().getFirst("Authorization")));
          Object answer =
              ANSWERS.getOrDefault(
                  exchange.getRequestURI().toString(),
                  ANSWERS.get(exchange.getRequestURI().getPath()));
          try (exchange) {
            exchange.sendResponseHeaders(answer == null ? 404 : status, 0);
            exchange
                .getResponseBody()
                .write(
                    Documents.text(answer == null ? Map.of("error_code", 40403) : answer)
                        .getBytes(UTF_8));
          }
        });
    server.start();
    return "schema.registry.url="
        + (server instanceof HttpsServer ? "https" : "http")
        + "://127.0.0.1:"
        + server.getAddress().getPort();
  }

  @AfterEach
  void stopServer() {
    server.stop(0);
  }

  private static SinkRecord wire(int offset, int magic, int id) {
    return record(
        0, offset, new byte[] {(byte) magic, 0, 0, 0, (byte) id, (byte) (2 * offset), 0}, 0);
  }

  @Test
  void aSchemaIsFetchedOnceWithItsReferences() throws IOException {
    IntStream.range(0, 3).forEach(i -> worker.produce(wire(i, 0, 2)));
    worker
        .start(
            "value.converter." + serve(HttpServer.create()),
            "value.converter.basic.auth.user.info=user:secret")
        .drain();
    assertThat(rows()).hasSize(3).last().hasToString("{event={id=2, kind=null}}");
    assertThat(authorizations).containsExactly("Basic dXNlcjpzZWNyZXQ=", "Basic dXNlcjpzZWNyZXQ=");
  }

  @Test
  void theIdMayBeInAHeader() throws IOException {
    List<byte[]> ids =
        List.of(
            new byte[] {0, 0, 0, 0, 1},
            ByteBuffer.allocate(17).put((byte) 1).putLong(1).putLong(2).array());
    for (int i = 0; i < 2; i++) {
      SinkRecord record = record(i, "x");
      record.headers().addBytes("__value_schema_id", ids.get(i));
      worker.produce(record);
    }
    worker.start(serve(HttpServer.create()), "bearer.auth.token=abc").drain();
    assertThat(Lander.ids(table)).containsExactly(0L, 1L);
    assertThat(authorizations).containsOnly("Bearer abc");
  }

  @Test
  void eachKindOfBadPrefixIsNamed() throws IOException {
    Stream.of(
            wire(0, '{', 1),
            wire(1, 0, 99),
            wire(2, 0, 3),
            record(0, 3, new byte[2], 0),
            wire(4, 0, 1))
        .forEach(worker::produce);
    worker.start(serve(HttpServer.create()), "errors.tolerance=all").drain();
    assertThat(String.join("\n", worker.deadLetters))
        .contains(
            "topic events partition 0 offset 0: wrong magic byte 0x7b",
            "offset 1: unknown schema id 99",
            "offset 2: schema id 3 is refused: not valid .proto text",
            "offset 3: the record is truncated");
    assertThat(Lander.ids(table)).containsExactly(4L);
  }

  @Test
  void anOutageHealsAndSendsNothingToTheDeadLetterQueue() throws IOException {
    status = 503;
    IntStream.range(0, 3).forEach(i -> worker.produce(wire(i, 0, 1)));
    worker
        .start(serve(HttpServer.create()), "errors.tolerance=all")
        .pollUntil(() -> worker.clock.addAndGet(1000) > 0 && authorizations.size() >= 3);
    status = 200;
    // The last refusal may still be on its way, and the pause after it needs time to pass.
    worker.pollUntil(() -> worker.clock.addAndGet(1000) > 0 && Lander.ids(table).size() == 3);
    worker.drain();
    assertThat(Lander.ids(table)).isEqualTo(Lander.upTo(3));
  }

  @Test
  void aRefusedPasswordFailsTheTaskAndIsNotShown() throws IOException {
    status = 401;
    worker.produce(wire(0, 0, 1));
    assertThatThrownBy(
            worker.start(
                    serve(HttpServer.create()).replace("//", "//user:hunter2@"),
                    "errors.tolerance=all")
                ::drain)
        .hasMessageContaining("answered 401")
        .hasMessageNotContaining("hunter2");
  }

  @Test
  void tlsNeedsATrustedCertificate(@TempDir Path dir) throws Exception {
    Path keys = dir.resolve("keys.p12");
    assertThat(
            new ProcessBuilder(
                    Path.of(System.getProperty("java.home"), "bin", "keytool").toString(),
                    "-genkeypair",
                    "-keyalg",
                    "EC",
                    "-dname",
                    "CN=registry",
                    "-ext",
                    "san=ip:127.0.0.1",
                    "-storepass",
                    "password",
                    "-keystore",
                    keys.toString())
                .start()
                .waitFor())
        .isZero();
    KeyManagerFactory managers =
        KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
    managers.init(
        KeyStore.getInstance(keys.toFile(), "password".toCharArray()), "password".toCharArray());
    SSLContext tls = SSLContext.getInstance("TLS");
    tls.init(managers.getKeyManagers(), null, null);
    HttpsServer https = HttpsServer.create();
    https.setHttpsConfigurator(new HttpsConfigurator(tls));
    String url = serve(https);
    worker.produce(wire(0, 0, 1));
    assertThatThrownBy(worker.start(url)::drain).hasMessageContaining("is not trusted");
    worker
        .start(
            url,
            "schema.registry.ssl.truststore.location=" + keys,
            "schema.registry.ssl.truststore.password=password")
        .drain();
    assertThat(Lander.ids(table)).containsExactly(0L);

    String pem =
        "-----BEGIN CERTIFICATE-----\n"
            + Base64.getMimeEncoder()
                .encodeToString(
                    KeyStore.getInstance(keys.toFile(), "password".toCharArray())
                        .getCertificate("mykey")
                        .getEncoded())
            + "\n-----END CERTIFICATE-----\n";
    worker.produce(wire(1, 0, 1));
    worker
        .start(
            url,
            "schema.registry.ssl.truststore.type=PEM",
            "schema.registry.ssl.truststore.location="
                + Files.writeString(dir.resolve("ca.pem"), pem))
        .drain();
    worker.produce(wire(2, 0, 1));
    worker
        .start(
            url,
            "value.converter.schema.registry.ssl.truststore.type=PEM",
            "value.converter.schema.registry.ssl.truststore.certificates=" + pem)
        .drain();
    assertThat(Lander.ids(table)).containsExactly(0L, 1L, 2L);
  }

  @Test
  void oneIdIsAnotherSchemaInAnotherContext() throws IOException {
    worker.produce(wire(0, 0, 1));
    worker.produce(new SinkRecord("other", 0, null, null, null, wire(0, 0, 1).value(), 0));
    worker
        .start(serve(HttpServer.create()), "schema.registry.basic.auth.user.info=user:secret")
        .drain();
    assertThat(Fixtures.columns(store.get("topics/events/_common_metadata")))
        .containsExactly("id", "kind");
    assertThat(Fixtures.columns(store.get("topics/other/_common_metadata")))
        .containsExactly("id", "sort");
    assertThat(authorizations).containsOnly("Basic dXNlcjpzZWNyZXQ=");
  }

  @Test
  void aValueOfTheSchemaBytesIsTheRestOfTheRecord() throws IOException {
    worker.produce(record(0, 0, new byte[] {0, 0, 0, 0, 4, 'a', 'b', 'c'}, 0));
    worker.start(serve(HttpServer.create())).drain();
    assertThat(rows()).containsExactly("YWJj");
  }

  @Test
  void whatOnlyAConverterCanDoFailsTheTaskByName() throws IOException {
    worker.produce(wire(0, 0, 5));
    String url = serve(HttpServer.create());
    assertThatThrownBy(worker.start(url, "errors.tolerance=all")::drain)
        .hasMessageContainingAll("\"pii\"", "ENCRYPT", "ruleSet");
    assertThatThrownBy(
            worker.start(url, "errors.tolerance=all", "bearer.auth.credentials.source=CUSTOM")
                ::drain)
        .hasMessageContaining("bearer.auth.credentials.source: \"CUSTOM\"");
    assertThat(worker.deadLetters).isEmpty();
  }
}
