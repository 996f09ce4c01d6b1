package io.winnow.integration;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import io.winnow.format.Documents;
import io.winnow.integration.stack.S3Server;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.URLDecoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.function.Failable;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.auth.credentials.AwsCredentials;
import software.amazon.awssdk.auth.credentials.StaticCredentialsProvider;
import software.amazon.awssdk.http.SdkHttpMethod;
import software.amazon.awssdk.http.SdkHttpRequest;
import software.amazon.awssdk.http.apache5.Apache5HttpClient;
import software.amazon.awssdk.http.auth.aws.signer.AwsV4HttpSigner;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.sts.StsClient;
import software.amazon.awssdk.services.sts.model.Credentials;

/**
 * Stands before Iceberg's reference catalog, and behaves as managed ones do. Its tokens end soon.
 * It refuses to stage a table, gives each new one a place of its own, and answers a stale commit
 * with 400. Files are reached with credentials that MinIO's STS lends for one table and a few
 * seconds, or by remote signing. It also stands before Glue, and is the STS from which connectors
 * get their own credentials.
 */
final class ManagedCatalog implements AutoCloseable {
  static final String BUCKET = "managed";
  static final String TABLE_BUCKET = "a1b2--table-s3";
  static final String CREDENTIAL = "winnow:catalog-client-secret";
  private static final int LIFE_SECONDS = 8;
  private static final HttpClient HTTP =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

  private record Answer(int status, String body) {}

  private final HttpServer server =
      HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
  private final ExecutorService threads = Executors.newCachedThreadPool();
  private final int catalogPort;
  private final int s3Port;
  private final AwsCredentials root;
  private final StsClient sts;
  private final Map<String, Instant> tokens = new ConcurrentHashMap<>();
  private final Map<String, String> places = new ConcurrentHashMap<>();

  /** IAM policies by the roles that connectors assume. */
  final Map<String, String> roles = new ConcurrentHashMap<>();

  /** What was asked for: operations of the REST API, and Glue's actions. */
  final Set<String> operations = ConcurrentHashMap.newKeySet();

  final List<Credentials> lent = new CopyOnWriteArrayList<>();
  final AtomicInteger lapsedLogins = new AtomicInteger();
  volatile boolean tokensAreDown;
  volatile int gluePort;

  ManagedCatalog(int catalogPort, int s3Port) throws IOException {
    this.catalogPort = catalogPort;
    this.s3Port = s3Port;
    Map<String, String> s3 = S3Server.settings(s3Port);
    root = AwsBasicCredentials.create(s3.get("aws.access.key.id"), s3.get("aws.secret.access.key"));
    sts =
        StsClient.builder()
            .httpClientBuilder(Apache5HttpClient.builder())
            .endpointOverride(URI.create(s3.get("store.url")))
            .region(Region.US_EAST_1)
            .credentialsProvider(StaticCredentialsProvider.create(root))
            .build();
    try (S3Client client = S3Server.client(s3Port)) {
      List.of(BUCKET, TABLE_BUCKET).forEach(name -> client.createBucket(r -> r.bucket(name)));
    }
    server.setExecutor(threads);
    server.createContext(
        "/",
        exchange -> {
          try (exchange) {
            Answer answer =
                Failable.get(
                    () ->
                        answer(
                            exchange, new String(exchange.getRequestBody().readAllBytes(), UTF_8)));
            byte[] body =
                exchange.getRequestMethod().equals("HEAD")
                    ? new byte[0]
                    : answer.body.getBytes(UTF_8);
            exchange.sendResponseHeaders(answer.status, body.length == 0 ? -1 : body.length);
            exchange.getResponseBody().write(body);
          }
        });
    server.start();
  }

  String url() {
    return "http://127.0.0.1:" + server.getAddress().getPort();
  }

  /** Credentials that MinIO holds to a policy. */
  Credentials assume(String policy) {
    return sts.assumeRole(
            r ->
                r.roleArn("arn:aws:iam::111122223333:role/any")
                    .roleSessionName("test")
                    .durationSeconds(3600)
                    .policy(policy))
        .credentials();
  }

  private static Answer error(int status, String message) {
    return new Answer(
        status,
        Documents.text(
            Map.of("error", Map.of("message", message, "type", "Refused", "code", status))));
  }

  private static Map<String, String> form(String body) {
    return Stream.of(body.split("&"))
        .collect(
            Collectors.toMap(
                pair -> StringUtils.substringBefore(pair, "="),
                pair -> URLDecoder.decode(StringUtils.substringAfter(pair, "="), UTF_8)));
  }

  private Answer answer(HttpExchange exchange, String body)
      throws IOException, InterruptedException {
    String path = exchange.getRequestURI().getRawPath();
    String target = exchange.getRequestHeaders().getFirst("X-Amz-Target");
    String login = Objects.toString(exchange.getRequestHeaders().getFirst("Authorization"), "");
    if (body.contains("Action=AssumeRole")) return role(form(body).get("RoleArn"));
    if (path.matches(".*/tokens?")) return token(form(body));
    if (target != null) {
      operations.add(target.replace("AWSGlue.", "glue:"));
      return forward(
          gluePort,
          "POST",
          "/",
          body,
          "X-Amz-Target",
          target,
          "Authorization",
          login,
          "Content-Type",
          "application/x-amz-json-1.1");
    }
    boolean isS3Tables = login.matches("AWS4-HMAC-SHA256 .*/s3tables/aws4_request.*");
    if (!isS3Tables
        && tokens
            .getOrDefault(StringUtils.substringAfter(login, "Bearer "), Instant.MIN)
            .isBefore(Instant.now()))
      return error(lapsedLogins.incrementAndGet() % 2 == 0 ? 401 : 419, "the token has expired");
    String route = "/v1/" + StringUtils.substringAfter(path, "/v1/");
    if (route.startsWith("/v1/sign/"))
      return sign(
          places.get(StringUtils.substringAfterLast(route, "/")), Documents.JSON.readTree(body));
    if (route.contains("/views") && (isS3Tables || path.contains("unity-catalog")))
      return error(400, "there are no views here");
    String operation = operation(exchange.getRequestMethod(), route);
    operations.add(operation);
    if (operation.equals("createTable")) {
      ObjectNode table = (ObjectNode) Documents.JSON.readTree(body);
      if (table.path("stage-create").asBoolean() || table.hasNonNull("location"))
        return error(400, "a table cannot be staged, or given a place");
      body =
          table
              .put(
                  "location",
                  "s3://" + (isS3Tables ? TABLE_BUCKET : BUCKET) + "/" + UUID.randomUUID())
              .toString();
    }
    Answer answer =
        forward(
            catalogPort,
            exchange.getRequestMethod(),
            route,
            body,
            "Content-Type",
            "application/json");
    if (answer.status == 409 && operation.equals("updateTable"))
      return error(400, "the sequence number is stale");
    if (answer.status != 200 || !operation.matches("(create|load)Table")) return answer;
    ObjectNode loaded = (ObjectNode) Documents.JSON.readTree(answer.body);
    giveAccess(
        loaded,
        Objects.toString(exchange.getRequestHeaders().getFirst("X-Iceberg-Access-Delegation"), ""));
    return new Answer(200, loaded.toString());
  }

  private static String operation(String method, String route) {
    String[] parts = route.split("/");
    if (parts[2].equals("config")) return "getConfig";
    String kind = parts.length <= 4 ? "Namespace" : parts[4].equals("views") ? "View" : "Table";
    return (method.equals("POST")
            ? (parts.length % 2 == 1 ? "create" : "update")
            : method.equals("DELETE") ? "drop" : parts.length % 2 == 1 ? "list" : "load")
        + kind;
  }

  private static Answer forward(
      int port, String method, String path, String body, String... headers)
      throws IOException, InterruptedException {
    HttpResponse<String> response =
        HTTP.send(
            HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port + path))
                .headers(headers)
                .method(method, HttpRequest.BodyPublishers.ofString(body))
                .build(),
            HttpResponse.BodyHandlers.ofString());
    return new Answer(response.statusCode(), response.body());
  }

  private Answer role(String arn) {
    Credentials own = assume(roles.get(StringUtils.substringAfterLast(arn, "/")));
    return new Answer(
        200,
        "<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>%s</AccessKeyId><SecretAccessKey>%s</SecretAccessKey><SessionToken>%s</SessionToken><Expiration>%s</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>"
            .formatted(
                own.accessKeyId(), own.secretAccessKey(), own.sessionToken(), own.expiration()));
  }

  private Answer token(Map<String, String> request) {
    if (tokensAreDown) return new Answer(503, "");
    if (!CREDENTIAL.equals(request.get("client_id") + ":" + request.get("client_secret"))
        && !tokens.containsKey(request.getOrDefault("subject_token", "")))
      return new Answer(
          401,
          Documents.text(
              Map.of(
                  "error",
                  "invalid_client",
                  "error_description",
                  "unknown: " + request.get("client_secret"))));
    String token = UUID.randomUUID().toString();
    tokens.put(token, Instant.now().plusSeconds(LIFE_SECONDS));
    return new Answer(
        200,
        Documents.text(
            Map.of(
                "access_token",
                token,
                "token_type",
                "bearer",
                "expires_in",
                LIFE_SECONDS,
                "issued_token_type",
                "urn:ietf:params:oauth:token-type:access_token")));
  }

  private void giveAccess(ObjectNode loaded, String wanted) {
    String place = loaded.at("/metadata/location").asText();
    ObjectNode config = loaded.putObject("config");
    if (wanted.equals("remote-signing")) {
      places.put(StringUtils.substringAfterLast(place, "/"), place);
      config
          .put("s3.remote-signing-enabled", "true")
          .put("s3.signer.endpoint", "v1/sign/" + StringUtils.substringAfterLast(place, "/"));
    } else if (wanted.equals("vended-credentials")) {
      // MinIO lends for a quarter of an hour at least, so a condition ends them.
      Instant end = Instant.now().plusSeconds(LIFE_SECONDS).truncatedTo(ChronoUnit.SECONDS);
      Credentials vended =
          assume(
              Documents.text(
                  Map.of(
                      "Version",
                      "2012-10-17",
                      "Statement",
                      List.of(
                          Map.of(
                              "Effect",
                              "Allow",
                              "Action",
                              List.of("s3:GetObject", "s3:PutObject", "s3:DeleteObject"),
                              "Resource",
                              place.replace("s3://", "arn:aws:s3:::") + "/*",
                              "Condition",
                              Map.of(
                                  "DateLessThan", Map.of("aws:CurrentTime", end.toString())))))));
      lent.add(vended);
      loaded
          .putArray("storage-credentials")
          .addObject()
          .put("prefix", place)
          .putObject("config")
          .put("s3.access-key-id", vended.accessKeyId())
          .put("s3.secret-access-key", vended.secretAccessKey())
          .put("s3.session-token", vended.sessionToken())
          .put("s3.session-token-expires-at-ms", Long.toString(end.toEpochMilli()));
    }
  }

  /** Only for objects of the table, as Nessie and Lakekeeper sign. */
  private Answer sign(String place, JsonNode request) {
    operations.add("sign");
    URI uri = URI.create(request.path("uri").asText());
    if (uri.getPort() != s3Port || !("s3:/" + uri.getPath()).startsWith(place + "/"))
      return error(
          String.valueOf(uri.getQuery()).contains("uploads") ? 400 : 403,
          "that is not an object of the table");
    SdkHttpRequest.Builder unsigned =
        SdkHttpRequest.builder()
            .method(SdkHttpMethod.fromValue(request.path("method").asText()))
            .uri(uri);
    request
        .path("headers")
        .forEachEntry(
            (name, values) ->
                unsigned.putHeader(name, values.valueStream().map(JsonNode::asText).toList()));
    SdkHttpRequest signed =
        AwsV4HttpSigner.create()
            .sign(
                r ->
                    r.identity(root)
                        .request(
                            unsigned.build().toBuilder().protocol("https").port(s3Port).build())
                        .putProperty(AwsV4HttpSigner.SERVICE_SIGNING_NAME, "s3")
                        .putProperty(AwsV4HttpSigner.REGION_NAME, request.path("region").asText())
                        .putProperty(AwsV4HttpSigner.DOUBLE_URL_ENCODE, false)
                        .putProperty(AwsV4HttpSigner.NORMALIZE_PATH, false)
                        .putProperty(AwsV4HttpSigner.PAYLOAD_SIGNING_ENABLED, false))
            .request();
    return new Answer(
        200, Documents.text(Map.of("uri", uri.toString(), "headers", signed.headers())));
  }

  @Override
  public void close() {
    server.stop(0);
    threads.shutdownNow();
    sts.close();
  }
}
