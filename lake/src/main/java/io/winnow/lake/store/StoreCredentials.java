package io.winnow.lake.store;

import java.util.HashMap;
import java.util.Map;
import org.apache.commons.lang3.StringUtils;
import software.amazon.awssdk.auth.credentials.AwsCredentials;
import software.amazon.awssdk.auth.credentials.AwsCredentialsProvider;

/** The store's credentials, for Iceberg's AWS clients. They find this class by its name. */
public final class StoreCredentials implements AwsCredentialsProvider {
  private final AwsCredentialsProvider source;

  private StoreCredentials(AwsCredentialsProvider source) {
    this.source = source;
  }

  public static StoreCredentials create(Map<String, String> config) {
    return new StoreCredentials(Credentials.of(config, S3Clients.http(config)));
  }

  @Override
  public AwsCredentials resolveCredentials() {
    return source.resolveCredentials();
  }

  /** The settings that say who the connector is; empty if it leaves that to the SDK. */
  public static Map<String, String> settingsIn(Map<String, String> config) {
    Map<String, String> found = new HashMap<>(config);
    found
        .keySet()
        .removeIf(
            name ->
                !name.matches("aws\\..*|s3\\.credentials\\..*")
                    || StringUtils.isBlank(config.get(name)));
    if (!found.isEmpty()) found.put(StoreSettings.REGION.name(), StoreSettings.REGION.get(config));
    return found;
  }
}
