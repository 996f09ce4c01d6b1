package io.winnow.lake;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpServer;
import io.winnow.format.Fixtures;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.store.RetryingStore;
import io.winnow.lake.store.S3Store;
import io.winnow.lake.store.StoreException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import org.apache.commons.lang3.StringUtils;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Assertions;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.auth.credentials.AwsCredentialsProvider;

/** What the S3 client sends for each setting, seen by a server that records it. */
class S3RequestsTest {
  private final List<String> seen = new CopyOnWriteArrayList<>();
  private HttpServer server;
  private volatile int status = 200;
  private volatile String code = "";
  private volatile String fixedBody;

  @BeforeEach
  void start() throws IOException {
    server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    server.createContext(
        "/",
        exchange -> {
          String body = new String(exchange.getRequestBody().readAllBytes(), UTF_8);
          seen.add(exchange.getRequestURI() + " " + body);
          exchange
              .getRequestHeaders()
              .forEach(
                  (name, values) -> seen.add(name.toLowerCase(Locale.ROOT) + ": " + values.get(0)));
          String action = StringUtils.substringBetween(body, "Action=", "&");

          String answer =
              fixedBody != null
                  ? fixedBody
                  : status != 200
                      ? "<Error><Code>" + code + "</Code></Error>"
                      : action == null
                          ? "<InitiateMultipartUploadResult><UploadId>u</UploadId></InitiateMultipartUploadResult>"
                          : "<R><"
                              + action
                              + "Result><Credentials><AccessKeyId>assumed</AccessKeyId><SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></"
                              + action
                              + "Result></R>";
          try (exchange) {
            exchange.sendResponseHeaders(status, 0);
            if (!exchange.getRequestMethod().equals("HEAD"))
              exchange.getResponseBody().write(answer.getBytes(UTF_8));
          }
        });
    server.start();
  }

  @AfterEach
  void stop() {
    server.stop(0);
  }

  private String upload(String settings) {
    return send(
        settings,
        store ->
            store.startUpload("a+b", "nonce", new ObjectStore.Labels(Map.of("team", "x y"), "")));
  }

  private String send(String settings, Consumer<ObjectStore> action) {
    try (ObjectStore store =
        new S3Store(
            Fixtures.config(
                ("s3.bucket.name=lake;s3.region=eu-west-1;store.url=URL;s3.credentials.provider.sts.url=URL;aws.access.key.id=static;aws.secret.access.key=hunter2;"
                        + settings)
                    .replace("URL", "http://127.0.0.1:" + server.getAddress().getPort())
                    .split(";")))) {
      action.accept(store);
    }
    return String.join("\n", seen);
  }

  public static final class OwnProvider implements AwsCredentialsProvider {
    private String id;

    public void configure(Map<String, ?> settings) {
      id = (String) settings.get("id");
    }

    @Override
    public AwsBasicCredentials resolveCredentials() {
      return AwsBasicCredentials.create(id, "s");
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      s3.ssea.name=AES256 | x-amz-server-side-encryption: AES256
      s3.ssea.name=aws:kms;s3.sse.kms.key.id=key-1 | x-amz-server-side-encryption-aws-kms-key-id: key-1
      s3.sse.customer.key=AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA= | customer-key-md5: cLyPS3KoaSFGi/joRB3OUQ==
      s3.acl.canned=bucket-owner-full-control | x-amz-acl: bucket-owner-full-control
      s3.storage.class=standard_ia | x-amz-storage-class: STANDARD_IA
      s3.object.tagging=true | x-amz-tagging: team=x+y
      s3.path.style.access.enabled=true | /lake/a%2Bb?uploads
      store.url=http://127.0.0.1:1;s3.proxy.url=URL | http://127.0.0.1:1/lake/
      s3.credentials.provider.sts.role.arn=arn:aws:iam::1:role/r;s3.credentials.provider.sts.role.external.id=ext | ExternalId=ext
      s3.credentials.provider.sts.role.arn=arn:aws:iam::1:role/r | Credential=assumed/
          s3.credentials.provider.sts.role.arn=arn:aws:iam::1:role/r;s3.credentials.provider.sts.region=ap-south-1 | /ap-south-1/sts/
      aws.access.key.id=;aws.secret.access.key=;s3.credentials.provider.class=io.winnow.lake.S3RequestsTest$OwnProvider;s3.credentials.provider.id=own | Credential=own/
      """)
  void aSettingReachesTheRequest(String settings, String sent) {
    assertThat(upload(settings)).contains(sent).doesNotContain("hunter2");
  }

  @Test
  void aWebIdentityTokenAssumesTheRole(@TempDir Path dir) throws IOException {
    assertThat(
            upload(
                "s3.credentials.provider.sts.role.arn=arn:aws:iam::1:role/r;s3.credentials.provider.web.identity.token.file="
                    + Files.writeString(dir.resolve("token"), "jwt")))
        .contains("WebIdentityToken=jwt", "Credential=assumed/");
  }

  @ParameterizedTest
  @CsvSource({
    "503,SlowDown,TRANSIENT",
    "500,InternalError,TRANSIENT",
    "409,ConditionalRequestConflict,TRANSIENT",
    "400,RequestTimeout,TRANSIENT",
    "403,AccessDenied,PERMANENT",
    "404,NoSuchBucket,PERMANENT",
    "404,,PERMANENT",
    "404,NoSuchUpload,UPLOAD_GONE",
    "403,InvalidObjectState,ARCHIVED",
    "403,RequestTimeTooSkewed,TRANSIENT",
    "400,ThrottlingException,TRANSIENT",
    "400,RequestThrottled,TRANSIENT",
    "400,PriorRequestNotComplete,TRANSIENT",
    "429,,TRANSIENT",
    "501,NotImplemented,PERMANENT"
  })
  void anAnswerIsRetriedOrNot(int answer, String errorCode, StoreException.Reason reason) {
    status = answer;
    code = Objects.toString(errorCode, "");
    assertThatThrownBy(() -> upload("a=b"))
        .isInstanceOfSatisfying(StoreException.class, e -> assertThat(e.reason()).isEqualTo(reason))
        .hasMessageContainingAll("s3://lake/a+b", code);
  }

  private StoreException.Reason failureOf(Consumer<ObjectStore> action) {
    return Assertions.assertThrows(StoreException.class, () -> send("a=b", action)).reason();
  }

  private static boolean complete(ObjectStore store) {
    return store.complete(new ObjectStore.OpenUpload("k", "u"), List.of("etag"));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "",
        " ",
        "<?xml version=\"1.0\"?><Result><Key>k",
        "<Error><Code>InternalError</Code></Error>",
        "<Error><Code>Unheard</Code></Error>"
      })
  void aCutAnswerOrAnErrorInsideA200IsRetried(String body) {
    fixedBody = body;
    assertThat(failureOf(S3RequestsTest::complete)).isEqualTo(StoreException.Reason.TRANSIENT);
    assertThat(failureOf(store -> store.list("folder/")))
        .isEqualTo(StoreException.Reason.TRANSIENT);
    assertThat(failureOf(store -> store.startUpload("k", "n", ObjectStore.Labels.NONE)))
        .isEqualTo(StoreException.Reason.TRANSIENT);
    assertThat(
            failureOf(store -> store.copyPart(new ObjectStore.OpenUpload("k", "u"), 1, "s", 0, 1)))
        .isEqualTo(StoreException.Reason.TRANSIENT);
  }

  @ParameterizedTest
  @CsvSource({
    "400,InvalidPart",
    "409,ConditionalRequestConflict",
    "404,NoSuchUpload",
    "412,PreconditionFailed"
  })
  void anUploadThatCanNeverCompleteIsNoFailureOfTheStore(int answer, String errorCode) {
    status = answer;
    code = errorCode;
    send("a=b", store -> assertThat(complete(store)).isFalse());
  }

  @ParameterizedTest
  @CsvSource({"400,ExpiredToken,TRANSIENT", "403,AccessDenied,PERMANENT"})
  void aRefusedHeadIsExplainedByAGet(int answer, String errorCode, StoreException.Reason reason) {
    status = answer;
    code = errorCode;
    assertThat(failureOf(store -> store.head("k"))).isEqualTo(reason);
  }

  @Test
  void aSmallWriteCarriesItsDigest() {
    assertThat(send("a=b", store -> store.create("k", "abc".getBytes(UTF_8))))
        .contains("content-md5: kAFQmDzST7DWlj99KOF/cg==");
  }

  @Test
  void partsGetADigestOnceTheBucketAsksForOne() {
    status = 400;
    fixedBody =
        "<Error><Code>InvalidRequest</Code><Message>Content-MD5 OR x-amz-checksum- HTTP header is required for Put Part requests with Object Lock parameters</Message></Error>";
    assertThat(
            send(
                "a=b",
                store -> {
                  for (int i = 0; i < 2; i++)
                    assertThatThrownBy(
                            () ->
                                store.uploadPart(
                                    new ObjectStore.OpenUpload("k", "u"),
                                    1,
                                    "abcd".getBytes(UTF_8),
                                    3))
                        .isInstanceOf(StoreException.class);
                }))
        .containsOnlyOnce("content-md5: kAFQmDzST7DWlj99KOF/cg==");
  }

  public static final class FailingProvider implements AwsCredentialsProvider {
    private int failures;

    public void configure(Map<String, ?> settings) {
      failures = Integer.parseInt((String) settings.get("failures"));
    }

    @Override
    public AwsBasicCredentials resolveCredentials() {
      if (failures-- > 0) throw new IllegalStateException("the source is down");
      return AwsBasicCredentials.create("late", "s");
    }
  }

  @Test
  void credentialsThatFailOnceAreAskedForAgainAndWrongOnesFail() {
    String provider =
        "aws.access.key.id=;aws.secret.access.key=;s3.credentials.provider.class="
            + FailingProvider.class.getName()
            + ";s3.credentials.provider.failures=";
    Consumer<ObjectStore> write =
        store -> new RetryingStore(store, (attempt, failure) -> {}).put("k", new byte[1]);
    assertThat(send(provider + 1, write)).contains("Credential=late/");
    assertThatThrownBy(() -> send(provider + 1000, write))
        .hasMessage("cannot get AWS credentials: the source is down");
  }

  @Test
  void aPersonsRegionComesFromTheEnvironment() {
    System.setProperty("aws.region", "ap-south-1");
    try (ObjectStore store =
        S3Store.inEnvironment(
            Fixtures.config(
                "s3.bucket.name=lake",
                "store.url=http://127.0.0.1:" + server.getAddress().getPort(),
                "aws.access.key.id=a",
                "aws.secret.access.key=b"))) {
      store.put("k", new byte[1]);
    } finally {
      System.clearProperty("aws.region");
    }
    assertThat(String.join("\n", seen)).contains("/ap-south-1/s3/");
  }
}
