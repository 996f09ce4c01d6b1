package io.winnow.connect;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpServer;
import io.winnow.format.Documents;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BiConsumer;

/** A server on loopback that gives set answers, and remembers what it was asked. */
public final class FakeRegistry implements AutoCloseable {
  /** By path, without its query. An answer that is not text is sent as JSON. */
  public final Map<String, Object> answers = new ConcurrentHashMap<>();

  /** Each request's line, headers and body. */
  public final List<String> requests = new CopyOnWriteArrayList<>();

  /** Sees each path and body before the answer is looked up. */
  public volatile BiConsumer<String, String> before = (path, body) -> {};

  private final HttpServer server =
      HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);

  public FakeRegistry() throws IOException {
    server.createContext(
        "/",
        exchange -> {
          try (exchange) {
            String body = new String(exchange.getRequestBody().readAllBytes(), UTF_8);
            requests.add(
                exchange.getRequestMethod()
                    + " "
                    + exchange.getRequestURI()
                    + " "
                    + new TreeMap<>(exchange.getRequestHeaders())
                    + " "
                    + body);
            before.accept(exchange.getRequestURI().getPath(), body);
            Object answer = answers.get(exchange.getRequestURI().getPath());
            byte[] bytes =
                (answer == null
                        ? "{\"error_code\":40403,\"name\":\"EntityNotFoundException\"}"
                        : answer instanceof String text ? text : Documents.text(answer))
                    .getBytes(UTF_8);
            exchange.getResponseHeaders().set("Content-Type", "application/json");
            exchange.getResponseHeaders().set("Connection", "close");
            exchange.sendResponseHeaders(answer == null ? 404 : 200, bytes.length);
            exchange.getResponseBody().write(bytes);
          }
        });
    server.start();
  }

  public String url() {
    return "http://127.0.0.1:" + server.getAddress().getPort();
  }

  @Override
  public void close() {
    server.stop(0);
  }
}
