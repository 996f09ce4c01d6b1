package io.winnow.connect.input;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import io.winnow.format.BadRecordException;
import io.winnow.format.Documents;
import io.winnow.format.schema.AvroScalars;
import io.winnow.format.settings.Setting;
import io.winnow.format.settings.SettingException;
import io.winnow.lake.store.Backoff;
import io.winnow.lake.store.StoreSettings;
import java.io.File;
import java.io.IOException;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.CertificateException;
import java.time.Duration;
import java.util.Base64;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.LongSupplier;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;
import org.apache.avro.AvroRuntimeException;
import org.apache.avro.Schema;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.kafka.connect.errors.ConnectException;
import org.jspecify.annotations.Nullable;

/** Fetches Avro schemas, with their references, by the protocol of Confluent's registry. */
public final class SchemaRegistry {
  static final Setting<List<URI>> URLS =
      new Setting<>(
          "schema.registry.url",
          Setting.Display.LIST,
          "",
          s ->
              Setting.split(s).stream()
                  .map(
                      url ->
                          StoreSettings.URL
                              .parser()
                              .apply(StringUtils.stripEnd(url, "/"))
                              .orElseThrow())
                  .toList(),
          "Registries to fetch schemas from, tried in turn, when values arrive as bytes. This and the next settings are also read from under value.converter.");
  private static final Setting<String> USER_INFO =
      Setting.secret("basic.auth.user.info", "user:password for the registry.");
  private static final Setting<String> TOKEN =
      Setting.secret("bearer.auth.token", "A bearer token for the registry.");
  private static final Setting<String> BASIC_SOURCE =
      source("basic.auth.credentials.source", "USER_INFO|URL");
  private static final Setting<String> BEARER_SOURCE =
      source("bearer.auth.credentials.source", "STATIC_TOKEN");
  private static final String SSL = "schema.registry.ssl.";
  private static final Setting<String> TRUST =
      Setting.text(
          SSL + "truststore.location", "", "A JKS or PKCS12 file with the certificates to trust.");
  private static final Setting<String> TRUST_PASSWORD =
      Setting.secret(SSL + "truststore.password", "The trust store's password.");
  private static final Setting<String> KEYS =
      Setting.text(
          SSL + "keystore.location", "", "A JKS or PKCS12 file with a client certificate.");
  private static final Setting<String> KEYS_PASSWORD =
      Setting.secret(SSL + "keystore.password", "The key store's password.");
  private static final Setting<String> KEY_PASSWORD =
      Setting.secret(SSL + "key.password", "The key's password, if it is not the store's.");
  public static final List<Setting<?>> SETTINGS =
      List.of(
          URLS,
          USER_INFO,
          TOKEN,
          BASIC_SOURCE,
          BEARER_SOURCE,
          TRUST,
          TRUST_PASSWORD,
          KEYS,
          KEYS_PASSWORD,
          KEY_PASSWORD);
  private static final Duration TIMEOUT = Duration.ofSeconds(5);
  private static final int MAX_REFERENCES = 1000;

  private final Map<String, String> config;
  private final List<URI> urls;
  private final LongSupplier clock;
  private final @Nullable SSLContext tls;
  private @Nullable HttpClient http;
  private @Nullable RegistryDownException down;
  private int failures;

  SchemaRegistry(Map<String, String> given, LongSupplier clock) {
    this.clock = clock;
    config = inherit(given);
    urls = URLS.get(config);
    tls = TRUST.isSet(config) || KEYS.isSet(config) ? tls(config) : null;
  }

  /**
   * A config that used Confluent's AvroConverter keeps its registry when only the class changes.
   */
  static Map<String, String> inherit(Map<String, String> given) {
    Map<String, String> config = new HashMap<>(given);
    for (Setting<?> setting : SETTINGS)
      if (!setting.isSet(given))
        config.put(setting.name(), given.get("value.converter." + setting.name()));
    return config;
  }

  private static Setting<String> source(String name, String allowed) {
    return new Setting<>(
        name,
        Setting.Display.TEXT,
        "",
        s -> {
          if (!s.isEmpty() && !s.matches(allowed))
            throw new IllegalArgumentException("use " + allowed.replace("|", " or "));
          return s;
        },
        "Optional: " + allowed.replace("|", " or ") + ".");
  }

  private static SSLContext tls(Map<String, String> config) {
    Setting<String> file = TRUST;
    try {
      TrustManagerFactory trust =
          TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
      trust.init(
          TRUST.isSet(config)
              ? KeyStore.getInstance(
                  new File(TRUST.get(config)),
                  TRUST_PASSWORD.isSet(config) ? TRUST_PASSWORD.get(config).toCharArray() : null)
              : null);
      file = KEYS;
      KeyManagerFactory keys =
          KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
      keys.init(
          KEYS.isSet(config)
              ? KeyStore.getInstance(
                  new File(KEYS.get(config)), KEYS_PASSWORD.get(config).toCharArray())
              : null,
          (KEY_PASSWORD.isSet(config) ? KEY_PASSWORD : KEYS_PASSWORD).get(config).toCharArray());
      SSLContext context = SSLContext.getInstance("TLS");
      context.init(keys.getKeyManagers(), trust.getTrustManagers(), null);
      return context;
    } catch (IOException | GeneralSecurityException | IllegalArgumentException e) {
      throw new SettingException(file.name(), "cannot be read: " + e.getMessage());
    }
  }

  /** The id is an Integer or a UUID. */
  Schema fetch(Object id) {
    String what = "schema id " + id;
    return parse(
        what,
        get(what, (id instanceof UUID ? "/schemas/guids/" : "/schemas/ids/") + id),
        AvroScalars.parser(),
        new HashSet<>());
  }

  private Schema parse(String what, JsonNode answer, Schema.Parser parser, Set<String> seen) {
    String format = answer.path("schemaType").asText("AVRO");
    if (!format.equals("AVRO"))
      throw new BadRecordException(
          what
              + " is "
              + Documents.quote(format)
              + ", but only Avro is read as bytes: use that format's converter");
    for (JsonNode reference : answer.path("references")) {
      String path =
          "/subjects/"
              + URLEncoder.encode(reference.path("subject").asText(), UTF_8).replace("+", "%20")
              + "/versions/"
              + reference.path("version").asInt();
      if (seen.size() > MAX_REFERENCES)
        throw new BadRecordException(
            what + " has more than the limit of " + MAX_REFERENCES + " references");
      if (seen.add(reference.path("name").asText()))
        parse(what, get(what + "'s reference " + path, path + "?deleted=true"), parser, seen);
    }
    try {
      return parser.parse(answer.path("schema").asText());
    } catch (AvroRuntimeException e) {
      throw new BadRecordException(
          what + " is not a valid Avro schema: " + StringUtils.abbreviate(e.getMessage(), 300));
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
                    ? "; check " + USER_INFO.name() + " or " + TOKEN.name()
                    : "; check " + URLS.name()));
      } catch (IOException e) {
        if (ExceptionUtils.indexOfType(e, CertificateException.class) >= 0)
          throw new ConnectException(
              "the certificate of the registry " + base + " is not trusted; check " + TRUST.name(),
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
    String userInfo = USER_INFO.isSet(config) ? USER_INFO.get(config) : registry.getUserInfo();
    if (TOKEN.isSet(config))
      request.header("Authorization", "Bearer " + TOKEN.get(config).replaceAll("[^!-~]", ""));
    else if (userInfo != null)
      request.header(
          "Authorization", "Basic " + Base64.getEncoder().encodeToString(userInfo.getBytes(UTF_8)));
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
