package io.winnow.integration.stack;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpServer;
import io.winnow.format.Documents;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.avro.Schema;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.math.NumberUtils;

/** Serves schemas by id, as Confluent's registry does. */
public final class Registry implements AutoCloseable {
  private final HttpServer server =
      HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
  private final List<Schema> schemas = new CopyOnWriteArrayList<>();
  private volatile boolean down;

  public Registry() throws IOException {
    server.createContext(
        "/schemas/ids/",
        exchange -> {
          int id =
              NumberUtils.toInt(
                  StringUtils.substringAfterLast(exchange.getRequestURI().getPath(), "/"));
          boolean known = id >= 1 && id <= schemas.size();
          byte[] body =
              Documents.text(
                      known
                          ? Map.of("schema", schemas.get(id - 1).toString())
                          : Map.of("error_code", 40403, "message", "Schema not found"))
                  .getBytes(UTF_8);
          try (exchange) {
            exchange.sendResponseHeaders(down ? 503 : known ? 200 : 404, body.length);
            exchange.getResponseBody().write(body);
          }
        });
    server.start();
  }

  public synchronized int register(Schema schema) {
    schemas.add(schema);
    return schemas.size();
  }

  /** Avro bytes in the registry's wire format. */
  public static byte[] wire(int id, byte[] avro) {
    return ByteBuffer.allocate(5 + avro.length).put((byte) 0).putInt(id).put(avro).array();
  }

  public void outage(boolean on) {
    down = on;
  }

  public String url() {
    return "http://127.0.0.1:" + server.getAddress().getPort();
  }

  @Override
  public void close() {
    server.stop(0);
  }
}
