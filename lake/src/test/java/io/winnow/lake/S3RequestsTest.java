package io.winnow.lake;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpServer;
import io.winnow.format.Fixtures;
import io.winnow.lake.store.ObjectStore;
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
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.commons.lang3.StringUtils;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.auth.credentials.AwsCredentialsProvider;

/** What the S3 client sends for each setting, seen by a server that records it. */
class S3RequestsTest {
  private final List<String> seen = new CopyOnWriteArrayList<>();
  private HttpServer server;
  private volatile int status = 200;
  private volatile String code = "";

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
              status != 200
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
    try (ObjectStore store =
        new S3Store(
            Fixtures.config(
                ("s3.bucket.name=lake;s3.region=eu-west-1;store.url=URL;s3.credentials.provider.sts.url=URL;aws.access.key.id=static;aws.secret.access.key=hunter2;"
                        + settings)
                    .replace("URL", "http://127.0.0.1:" + server.getAddress().getPort())
                    .split(";")))) {
      store.startUpload("a+b", "nonce", Map.of("team", "x y"));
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
    "404,NoSuchUpload,NOT_FOUND"
  })
  void anAnswerIsRetriedOrNot(int answer, String errorCode, StoreException.Reason reason) {
    status = answer;
    code = errorCode;
    assertThatThrownBy(() -> upload("a=b"))
        .isInstanceOfSatisfying(StoreException.class, e -> assertThat(e.reason()).isEqualTo(reason))
        .hasMessageContainingAll("s3://lake/a+b", errorCode);
  }
}
