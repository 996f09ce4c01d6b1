package io.winnow.connect.input;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import io.winnow.format.BadRecordException;
import io.winnow.format.Documents;
import io.winnow.format.schema.AvroScalars;
import io.winnow.lake.store.Backoff;
import java.io.IOException;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.security.cert.CertificateException;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.LongSupplier;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;
import org.apache.avro.Schema;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.kafka.connect.errors.ConnectException;
import org.jspecify.annotations.Nullable;

/** Fetches Avro schemas, with their references, by the protocol of Confluent's registry. */
final class SchemaRegistry {
  private static final Duration TIMEOUT = Duration.ofSeconds(5);
  private static final int MAX_REFERENCES = 1000;

  private final RegistrySettings settings;
  private final List<URI> urls;
  private final LongSupplier clock;
  private final @Nullable SSLContext tls;
  private @Nullable HttpClient http;
  private @Nullable RegistryDownException down;
  private int failures;

  SchemaRegistry(RegistrySettings settings, LongSupplier clock) {
    this.settings = settings;
    this.clock = clock;
    urls = settings.urls();
    tls = settings.tls();
  }

  /**
   * The id is an Integer or a UUID. A number means another schema in each of a registry's contexts,
   * and the subject tells the registry which is meant.
   */
  Schema fetch(String subject, Object id) {
    settings.checkSupported();
    String what = "schema id " + id;
    JsonNode answer;
    try {
      answer =
          get(
              what,
              id instanceof UUID
                  ? "/schemas/guids/" + id
                  : "/schemas/ids/" + id + "?subject=" + encode(subject));
    } catch (BadRecordException e) {
      if (id instanceof UUID) throw e;
      // Some registries look only in that subject, and producers may name theirs after the record.
      answer = get(what, "/schemas/ids/" + id);
    }
    checkRules(what, answer.path("ruleSet"));
    return parse(what, answer, AvroScalars.parser(), new HashSet<>());
  }

  private static String encode(String subject) {
    return URLEncoder.encode(subject, UTF_8).replace("+", "%20");
  }

  /**
   * A deserializer would apply these, so the bytes alone are not the record: they may be encrypted.
   */
  private static void checkRules(String what, JsonNode ruleSet) {
    Stream.of("domainRules", "encodingRules")
        .flatMap(kind -> ruleSet.path(kind).valueStream())
        .filter(
            rule ->
                !rule.path("disabled").asBoolean() && rule.path("mode").asText().endsWith("READ"))
        .findFirst()
        .ifPresent(
            rule -> {
              throw new ConnectException(
                  what
                      + " has the rule "
                      + Documents.quote(rule.path("name").asText())
                      + " of type "
                      + Documents.quote(rule.path("type").asText())
                      + " in its ruleSet, which Winnow cannot apply to bytes: use Confluent's AvroConverter");
            });
  }

  private Schema parse(String what, JsonNode answer, Schema.Parser parser, Set<String> seen) {
    String format = answer.path("schemaType").asText("AVRO");
    if (!format.equals("AVRO"))
      throw new BadRecordException(
          what
              + " is "
              + Documents.quote(format)
              + ", but only Avro is read as bytes: use that format's converter");
    // A reference that names no context is in that of its schema.
    String own = answer.path("subject").asText();
    String context = own.startsWith(":.") ? own.substring(0, own.indexOf(':', 1) + 1) : "";
    for (JsonNode reference : answer.path("references")) {
      String subject = reference.path("subject").asText();
      String path =
          "/subjects/"
              + encode(subject.startsWith(":.") ? subject : context + subject)
              + "/versions/"
              + reference.path("version").asInt();
      if (seen.size() > MAX_REFERENCES)
        throw new BadRecordException(
            what + " has more than the limit of " + MAX_REFERENCES + " references");
      if (seen.add(reference.path("name").asText()))
        parse(what, get(what + "'s reference " + path, path + "?deleted=true"), parser, seen);
    }
    try {
      return AvroScalars.parse(parser, answer.path("schema").asText());
    } catch (BadRecordException e) {
      throw new BadRecordException(what + " is " + e.getMessage());
    }
  }

  /** Tries each registry once. While they are down it fails at once, so the task keeps polling. */
  private JsonNode get(String what, String path) {
    if (down != null && clock.getAsLong() < down.retryAt()) throw down;
    String problem = "";
    for (URI url : urls) {
      String base = url.toString().replaceFirst("//[^/]*@", "//");
      try {
        HttpResponse<byte[]> response = send(url, base + path);
        int status = response.statusCode();
        problem = base + " answered " + status;
        if (status >= 500 || status == 408 || status == 429) continue;
        failures = 0;
        if (status == 200) return Documents.JSON.readTree(response.body());
        // Only the registry's own answer shows that the schema is missing, and not the registry.
        if (status == 404 && new String(response.body(), UTF_8).matches("(?s).*\\b4040[1-3]\\b.*"))
          throw new BadRecordException(
              "unknown " + what + ": the registry " + base + " does not have it");
        throw new ConnectException(
            "cannot fetch "
                + what
                + ": the registry "
                + problem
                + (status == 401 || status == 403
                    ? "; check "
                        + RegistrySettings.USER_INFO.name()
                        + " or "
                        + RegistrySettings.TOKEN.name()
                    : "; check " + RegistrySettings.URLS.name()));
      } catch (IOException e) {
        if (ExceptionUtils.indexOfType(e, CertificateException.class) >= 0)
          throw new ConnectException(
              "the certificate of the registry "
                  + base
                  + " is not trusted; check "
                  + RegistrySettings.TRUST.name(),
              e);
        problem = base + ": " + e;
      }
    }
    down =
        new RegistryDownException(
            "cannot fetch " + what + ": " + problem,
            clock.getAsLong() + Backoff.millis(500, failures++));
    throw down;
  }

  private HttpResponse<byte[]> send(URI registry, String url) throws IOException {
    if (http == null) {
      HttpClient.Builder builder =
          HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).connectTimeout(TIMEOUT);
      http = (tls == null ? builder : builder.sslContext(tls)).build();
    }
    HttpRequest.Builder request = HttpRequest.newBuilder(URI.create(url));
    settings.authorization(registry).ifPresent(value -> request.header("Authorization", value));
    // The request's own timeout would not cover a body that stalls.
    CompletableFuture<HttpResponse<byte[]>> answer =
        http.sendAsync(request.build(), HttpResponse.BodyHandlers.ofByteArray());
    try {
      return answer.get(2 * TIMEOUT.toMillis(), TimeUnit.MILLISECONDS);
    } catch (ExecutionException | TimeoutException e) {
      answer.cancel(true);
      throw new IOException(ExceptionUtils.getRootCauseMessage(e), e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new CancellationException("interrupted");
    }
  }
}
