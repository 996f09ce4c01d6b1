package io.winnow.lake.iceberg.catalog;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.winnow.format.Documents;
import io.winnow.lake.store.ObjectStore;
import java.util.Arrays;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.codec.digest.DigestUtils;
import org.apache.iceberg.LocationProviders;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableMetadataParser;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.exceptions.CommitStateUnknownException;
import org.apache.iceberg.inmemory.InMemoryInputFile;
import org.apache.iceberg.io.LocationProvider;
import org.jspecify.annotations.Nullable;

/**
 * Iceberg's table operations for a table without a catalog. The newest {@code
 * metadata/v<N>.metadata.json} is the current state, and creating the next number is the commit.
 * Engines find the number in {@code version-hint.text}.
 */
final class BucketOperations implements TableOperations {
  private static final Pattern VERSION = Pattern.compile("v(\\d{1,9})(\\.gz)?\\.metadata\\.json");

  private final ObjectStore store;
  private final String folder;
  private final Map<String, String> newestDigests;
  private int version;
  private @Nullable TableMetadata current;

  /**
   * The map is shared, and has the digest of the version that was last known to be the newest in
   * each folder.
   */
  BucketOperations(ObjectStore store, String folder, Map<String, String> newestDigests) {
    this.newestDigests = newestDigests;
    this.store = store;
    this.folder = folder;
  }

  /**
   * Lists the keys of the existing versions. The listing skips the manifests, whose names sort
   * before or after these.
   */
  private NavigableMap<Integer, String> versions() {
    String metadata = folder + "metadata/";
    NavigableMap<Integer, String> found = new TreeMap<>();
    String token = null;
    do {
      ObjectStore.Page page = store.page(metadata, metadata + "v", token);
      token = page.next();
      for (ObjectStore.Item item : page.items()) {
        if (!item.key().startsWith(metadata + "v")) return found;
        Matcher name = VERSION.matcher(item.key().substring(metadata.length()));
        if (name.matches()) found.put(Integer.parseInt(name.group(1)), item.key());
      }
    } while (token != null);
    return found;
  }

  @Override
  public @Nullable TableMetadata current() {
    return current;
  }

  @Override
  public @Nullable TableMetadata refresh() {
    for (Map.Entry<Integer, String> newest = versions().lastEntry(); newest != null; ) {
      String key = newest.getValue();
      byte[] bytes = store.get(key);
      // Between the listing and the read, the version may have been pruned and a stalled writer may
      // have reused its number.
      // That cannot be so if this is the content that we have already seen as the newest.
      Map.Entry<Integer, String> again =
          bytes != null && digestOf(key, bytes).equals(newestDigests.get(folder))
              ? newest
              : versions().lastEntry();
      if (bytes != null && newest.equals(again)) {
        version = newest.getKey();
        newestDigests.put(folder, digestOf(key, bytes));
        current = parse(key, bytes);
        return current;
      }
      newest = again;
    }
    return null;
  }

  private static String digestOf(String key, byte[] bytes) {
    return key + DigestUtils.md5Hex(bytes);
  }

  private TableMetadata parse(String key, byte[] bytes) {
    return Documents.interpret(
        store.url(key),
        () -> TableMetadataParser.read(new InMemoryInputFile(store.url(key), bytes)));
  }

  @Override
  public void commit(@Nullable TableMetadata base, TableMetadata next) {
    String key = folder + "metadata/v" + (version + 1) + ".metadata.json";
    byte[] bytes = TableMetadataParser.toJson(next).getBytes(UTF_8);
    // If the answer to our first try was lost, that try may have succeeded, and the store then
    // refuses the retry.
    boolean isOurs = store.create(key, bytes);
    byte[] found = isOurs ? bytes : store.get(key);
    NavigableMap<Integer, String> versions = versions();
    boolean isNewest = versions.higherKey(version + 1) == null;
    // Pruning frees old numbers. We only know whose commit this number holds if it has never been
    // freed.
    boolean neverFree = isNewest || versions.containsKey(version) || version == 0;
    if (found != null && !Arrays.equals(bytes, found) && neverFree)
      throw new CommitFailedException("another commit has taken %s", store.url(key));
    if (found == null || !isNewest)
      throw new CommitStateUnknownException(
          new IllegalStateException("another commit has overtaken " + store.url(key)));
    version++;
    newestDigests.put(folder, digestOf(key, bytes));
    current = parse(key, bytes);
    writeHint();
    if (next.propertyAsBoolean(TableProperties.METADATA_DELETE_AFTER_COMMIT_ENABLED, false)) {
      int kept =
          next.propertyAsInt(
              TableProperties.METADATA_PREVIOUS_VERSIONS_MAX,
              TableProperties.METADATA_PREVIOUS_VERSIONS_MAX_DEFAULT);
      versions.headMap(version - Math.max(1, kept)).values().forEach(store::delete);
    }
  }

  /**
   * Writes the hint. Some engines read only the version that it names, so a writer that finds a
   * newer version afterwards corrects the hint.
   */
  void writeHint() {
    for (Integer newest = version; newest != null; ) {
      store.put(hint(), newest.toString().getBytes(UTF_8));
      NavigableMap<Integer, String> later = versions().tailMap(newest, false);
      newest = later.isEmpty() ? null : later.lastKey();
    }
  }

  /** Corrects the hint, in case a writer died between its commit and its hint. */
  void checkHint() {
    if (!Arrays.equals(store.get(hint()), Integer.toString(version).getBytes(UTF_8))) writeHint();
  }

  private String hint() {
    return folder + "metadata/version-hint.text";
  }

  @Override
  public StoreIO io() {
    return new StoreIO(store, current == null ? store.url(folder) : current.location(), folder);
  }

  @Override
  public String metadataFileLocation(String name) {
    return io().location(folder + "metadata/" + name);
  }

  @Override
  public LocationProvider locationProvider() {
    return LocationProviders.locationsFor(io().location(folder), Map.of());
  }
}
