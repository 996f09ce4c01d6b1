package io.winnow.lake.store;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.net.URLEncoder;
import java.time.Duration;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.apache.commons.codec.digest.DigestUtils;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.jspecify.annotations.Nullable;
import software.amazon.awssdk.awscore.exception.AwsServiceException;
import software.amazon.awssdk.awscore.retry.AwsRetryStrategy;
import software.amazon.awssdk.core.checksums.RequestChecksumCalculation;
import software.amazon.awssdk.core.checksums.ResponseChecksumValidation;
import software.amazon.awssdk.core.exception.SdkException;
import software.amazon.awssdk.core.sync.RequestBody;
import software.amazon.awssdk.http.SdkHttpClient;
import software.amazon.awssdk.http.apache5.Apache5HttpClient;
import software.amazon.awssdk.http.apache5.ProxyConfiguration;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.model.CompletedPart;
import software.amazon.awssdk.services.s3.model.HeadObjectResponse;
import software.amazon.awssdk.services.s3.model.PutObjectRequest;

/** A bucket. Each call is one try: {@link Retrying} decides what is repeated. */
public final class S3Store implements ObjectStore {
  private static final String NONCE = "winnow-nonce";
  private static final Set<String> PASSING =
      Set.of(
          "RequestTimeout",
          "ExpiredToken",
          "RequestExpired",
          "BadDigest",
          "IncompleteBody",
          "InternalError",
          "SlowDown",
          "Throttling");
  private final SdkHttpClient http;
  private final S3Client s3;
  private final String bucket;
  private final boolean conditional;
  private final boolean digest;
  // The SDK leaves out a header whose value is null.
  private final @Nullable String sse;
  private final @Nullable String kmsKey;
  private final @Nullable String cipher;
  private final @Nullable String customerKey;
  private final @Nullable String customerMd5;
  private final @Nullable String acl;
  private final @Nullable String storageClass;

  public S3Store(Map<String, String> config) {
    StoreSettings.check(config);
    bucket = StoreSettings.BUCKET.get(config);
    conditional = StoreSettings.GUARANTEE.get(config) == StoreSettings.Guarantee.EXACTLY_ONCE;
    digest = StoreSettings.DIGEST.get(config);
    customerKey = StringUtils.trimToNull(StoreSettings.CUSTOMER_KEY.get(config));
    customerMd5 = customerKey == null ? null : md5(Base64.getDecoder().decode(customerKey));
    cipher = customerKey == null ? null : "AES256";
    sse = customerKey == null ? StringUtils.trimToNull(StoreSettings.SSE.get(config)) : null;
    kmsKey = StringUtils.trimToNull(StoreSettings.KMS_KEY.get(config));
    acl = StringUtils.trimToNull(StoreSettings.ACL.get(config));
    storageClass = StringUtils.trimToNull(StoreSettings.STORAGE_CLASS.get(config));
    Apache5HttpClient.Builder connections =
        Apache5HttpClient.builder()
            .expectContinueEnabled(StoreSettings.EXPECT_CONTINUE.get(config))
            .socketTimeout(Duration.ofSeconds(60));
    StoreSettings.PROXY
        .get(config)
        .ifPresent(
            proxy ->
                connections.proxyConfiguration(
                    ProxyConfiguration.builder()
                        .endpoint(
                            URI.create(
                                proxy.getScheme()
                                    + "://"
                                    + proxy.getHost()
                                    + (proxy.getPort() < 0 ? "" : ":" + proxy.getPort())))
                        .username(
                            StringUtils.firstNonEmpty(
                                StoreSettings.PROXY_USER.get(config),
                                StringUtils.substringBefore(proxy.getUserInfo(), ":")))
                        .password(
                            StringUtils.firstNonEmpty(
                                StoreSettings.PROXY_PASSWORD.get(config),
                                StringUtils.substringAfter(proxy.getUserInfo(), ":")))
                        .build()));
    http = connections.build();
    boolean accelerate = StoreSettings.ACCELERATE.get(config);
    s3 =
        S3Client.builder()
            .httpClient(http)
            .region(Region.of(StoreSettings.REGION.get(config)))
            .credentialsProvider(Credentials.of(config, http))
            .endpointOverride(StoreSettings.URL.get(config).orElse(null))
            .forcePathStyle(StoreSettings.PATH_STYLE.get(config) && !accelerate)
            .accelerate(accelerate)
            .serviceConfiguration(c -> c.chunkedEncodingEnabled(false))
            // Pages carry their own checksums, and many stores other than AWS refuse the SDK's.
            .requestChecksumCalculation(RequestChecksumCalculation.WHEN_REQUIRED)
            .responseChecksumValidation(ResponseChecksumValidation.WHEN_REQUIRED)
            .overrideConfiguration(c -> c.retryStrategy(AwsRetryStrategy.doNotRetry()))
            .build();
  }

  private static String md5(byte[] bytes) {
    return Base64.getEncoder().encodeToString(DigestUtils.md5(bytes));
  }

  /** Makes a call. An answer with one of the expected statuses gives null. */
  private <T> @Nullable T attempt(String action, String key, Supplier<T> call, int... expected) {
    try {
      return call.get();
    } catch (AwsServiceException e) {
      String code =
          e.awsErrorDetails() == null ? "" : Objects.toString(e.awsErrorDetails().errorCode(), "");
      int status = e.statusCode();
      boolean noBucket = code.equals("NoSuchBucket");
      if (!noBucket && Arrays.stream(expected).anyMatch(s -> s == status)) return null;
      boolean passing =
          (status >= 500 && status != 501)
              || status == 408
              || status == 409
              || status == 429
              || PASSING.contains(code);
      throw new StoreException(
          passing
              ? StoreException.Reason.TRANSIENT
              : status == 404 && !noBucket
                  ? StoreException.Reason.NOT_FOUND
                  : StoreException.Reason.PERMANENT,
          "cannot " + action + " " + url(key) + ": " + status + " " + code + ": " + e.getMessage(),
          e);
    } catch (SdkException | UncheckedIOException e) {
      if (Thread.currentThread().isInterrupted()) throw new CancellationException("interrupted");
      boolean passing = ExceptionUtils.indexOfType(e, IOException.class) >= 0;
      throw new StoreException(
          passing ? StoreException.Reason.TRANSIENT : StoreException.Reason.PERMANENT,
          "cannot " + action + " " + url(key) + ": " + e.getMessage(),
          e);
    }
  }

  private <T> T call(String action, String key, Supplier<T> call) {
    return requireNonNull(attempt(action, key, call));
  }

  private byte[] download(String key, @Nullable String range) {
    return s3.getObjectAsBytes(
            r ->
                r.bucket(bucket)
                    .key(key)
                    .range(range)
                    .sseCustomerAlgorithm(cipher)
                    .sseCustomerKey(customerKey)
                    .sseCustomerKeyMD5(customerMd5))
        .asByteArrayUnsafe();
  }

  private static String range(long offset, long length) {
    return "bytes=" + offset + "-" + (offset + length - 1);
  }

  private static RequestBody body(byte[] bytes, int length) {
    return RequestBody.fromContentProvider(
        () -> new ByteArrayInputStream(bytes, 0, length), length, "application/octet-stream");
  }

  private PutObjectRequest.Builder object(String key) {
    return PutObjectRequest.builder()
        .bucket(bucket)
        .key(key)
        .acl(acl)
        .serverSideEncryption(sse)
        .ssekmsKeyId(kmsKey)
        .sseCustomerAlgorithm(cipher)
        .sseCustomerKey(customerKey)
        .sseCustomerKeyMD5(customerMd5);
  }

  @Override
  public String url(String key) {
    return "s3://" + bucket + "/" + key;
  }

  @Override
  public byte @Nullable [] get(String key) {
    return attempt("read", key, () -> download(key, null), 404);
  }

  @Override
  public byte[] read(String key, long offset, int length) {
    return call("read", key, () -> download(key, range(offset, length)));
  }

  @Override
  public @Nullable Head head(String key) {
    HeadObjectResponse head =
        attempt(
            "look up",
            key,
            () ->
                s3.headObject(
                    r ->
                        r.bucket(bucket)
                            .key(key)
                            .sseCustomerAlgorithm(cipher)
                            .sseCustomerKey(customerKey)
                            .sseCustomerKeyMD5(customerMd5)),
            404);
    return head == null
        ? null
        : new Head(
            head.contentLength(),
            head.metadata().entrySet().stream()
                .filter(e -> e.getKey().equalsIgnoreCase(NONCE))
                .map(Map.Entry::getValue)
                .findFirst()
                .orElse(""));
  }

  @Override
  public void list(String folder, Consumer<Item> each) {
    call(
        "list",
        folder,
        () -> {
          s3.listObjectsV2Paginator(r -> r.bucket(bucket).prefix(folder).encodingType("url"))
              .contents()
              .forEach(
                  o -> {
                    if (!o.key().endsWith("/"))
                      each.accept(new Item(o.key(), o.size(), o.lastModified().toEpochMilli()));
                  });
          return true;
        });
  }

  @Override
  public boolean create(String key, byte[] bytes) {
    return (conditional || head(key) == null)
        && attempt(
                "create",
                key,
                () ->
                    s3.putObject(
                        object(key).ifNoneMatch(conditional ? "*" : null).build(),
                        body(bytes, bytes.length)),
                412)
            != null;
  }

  @Override
  public void put(String key, byte[] bytes) {
    call("write", key, () -> s3.putObject(object(key).build(), body(bytes, bytes.length)));
  }

  @Override
  public void delete(String key) {
    attempt("delete", key, () -> s3.deleteObject(r -> r.bucket(bucket).key(key)), 404);
  }

  @Override
  public String startUpload(String key, String nonce, Map<String, String> tags) {
    String tagging =
        tags.entrySet().stream()
            .map(
                t ->
                    URLEncoder.encode(t.getKey(), UTF_8)
                        + "="
                        + URLEncoder.encode(t.getValue(), UTF_8))
            .collect(joining("&"));
    return call(
            "start an upload of",
            key,
            () ->
                s3.createMultipartUpload(
                    r ->
                        r.bucket(bucket)
                            .key(key)
                            .metadata(Map.of(NONCE, nonce))
                            .tagging(StringUtils.trimToNull(tagging))
                            .acl(acl)
                            .storageClass(storageClass)
                            .serverSideEncryption(sse)
                            .ssekmsKeyId(kmsKey)
                            .sseCustomerAlgorithm(cipher)
                            .sseCustomerKey(customerKey)
                            .sseCustomerKeyMD5(customerMd5)))
        .uploadId();
  }

  @Override
  public String uploadPart(OpenUpload upload, int number, byte[] bytes, int length) {
    return call(
            "upload a part of",
            upload.key(),
            () ->
                s3.uploadPart(
                    r ->
                        r.bucket(bucket)
                            .key(upload.key())
                            .uploadId(upload.id())
                            .partNumber(number)
                            .contentMD5(digest ? md5(Arrays.copyOf(bytes, length)) : null)
                            .sseCustomerAlgorithm(cipher)
                            .sseCustomerKey(customerKey)
                            .sseCustomerKeyMD5(customerMd5),
                    body(bytes, length)))
        .eTag();
  }

  @Override
  public String copyPart(OpenUpload upload, int number, String source, long offset, long length) {
    return call(
            "copy from",
            source,
            () ->
                s3.uploadPartCopy(
                    r ->
                        r.sourceBucket(bucket)
                            .sourceKey(source)
                            .copySourceRange(range(offset, length))
                            .destinationBucket(bucket)
                            .destinationKey(upload.key())
                            .uploadId(upload.id())
                            .partNumber(number)
                            .sseCustomerAlgorithm(cipher)
                            .sseCustomerKey(customerKey)
                            .sseCustomerKeyMD5(customerMd5)
                            .copySourceSSECustomerAlgorithm(cipher)
                            .copySourceSSECustomerKey(customerKey)
                            .copySourceSSECustomerKeyMD5(customerMd5)))
        .copyPartResult()
        .eTag();
  }

  @Override
  public boolean complete(OpenUpload upload, List<String> parts) {
    List<CompletedPart> all =
        IntStream.range(0, parts.size())
            .mapToObj(i -> CompletedPart.builder().partNumber(i + 1).eTag(parts.get(i)).build())
            .toList();
    return attempt(
            "complete",
            upload.key(),
            () ->
                s3.completeMultipartUpload(
                    r ->
                        r.bucket(bucket)
                            .key(upload.key())
                            .uploadId(upload.id())
                            .multipartUpload(m -> m.parts(all))
                            .ifNoneMatch(conditional ? "*" : null)
                            .sseCustomerAlgorithm(cipher)
                            .sseCustomerKey(customerKey)
                            .sseCustomerKeyMD5(customerMd5)),
            404,
            412)
        != null;
  }

  @Override
  public void abort(OpenUpload upload) {
    attempt(
        "abort the upload of",
        upload.key(),
        () ->
            s3.abortMultipartUpload(r -> r.bucket(bucket).key(upload.key()).uploadId(upload.id())),
        404);
  }

  @Override
  public List<OpenUpload> uploads(String prefix) {
    return call(
        "list the uploads in",
        prefix,
        () ->
            s3
                .listMultipartUploadsPaginator(r -> r.bucket(bucket).prefix(prefix))
                .uploads()
                .stream()
                .map(u -> new OpenUpload(u.key(), u.uploadId()))
                .toList());
  }

  @Override
  public int minPartBytes() {
    return 5 << 20;
  }

  @Override
  public void close() {
    s3.close();
    http.close();
  }
}
