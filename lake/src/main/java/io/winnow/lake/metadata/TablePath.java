package io.winnow.lake.metadata;

import static java.util.Objects.requireNonNull;

import io.winnow.format.FormatException;
import io.winnow.format.file.ParquetFile;
import io.winnow.lake.commit.FileName;
import io.winnow.lake.folders.TableFiles;
import io.winnow.lake.store.LocalStore;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.store.RetryingStore;
import io.winnow.lake.store.S3Store;
import io.winnow.lake.store.StoreException;
import io.winnow.lake.store.StoreSettings;
import io.winnow.lake.table.Contents;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/**
 * A table's place in a store, or a single file's.
 *
 * @param folder empty or ending in a slash
 * @param file the key of the one file that is meant, if it is not the whole folder
 * @param contents null for a table of folders
 */
public record TablePath(
    ObjectStore store, String folder, @Nullable String file, @Nullable Contents contents)
    implements AutoCloseable {
  public TablePath(ObjectStore store, String folder, @Nullable String file) {
    this(store, folder, file, null);
  }

  public TablePath(ObjectStore store, String folder) {
    this(store, folder, null);
  }

  /** Opens a local path or {@code s3://bucket/prefix}, with the connector's store settings. */
  public static TablePath open(String location, Map<String, String> config) {
    Matcher s3 = Pattern.compile("s3a?://([^/]+)/*(.*?)/*").matcher(location);
    if (s3.matches()) {
      Map<String, String> settings = new HashMap<>(config);
      settings.put(StoreSettings.BUCKET.name(), s3.group(1));
      ObjectStore store = RetryingStore.briefly(S3Store.inEnvironment(settings));
      String key = s3.group(2);
      return key.endsWith(".parquet") && store.head(key) != null
          ? new TablePath(store, folderOf(key), key)
          : new TablePath(store, key.isEmpty() ? "" : key + "/");
    }
    Path path = Path.of(location).toAbsolutePath().normalize();
    if (!Files.exists(path))
      throw new StoreException(StoreException.Reason.NOT_FOUND, location + " does not exist", null);
    if (path.getParent() == null) return new TablePath(new LocalStore(path), "");
    ObjectStore store = new LocalStore(path.getParent());
    return Files.isDirectory(path)
        ? new TablePath(store, path.getFileName() + "/")
        : new TablePath(store, "", path.getFileName().toString());
  }

  /** The tables in a topics folder, at a request for each at most. */
  public static List<TablePath> allIn(ObjectStore store, String topicsDir) {
    Set<String> names = new TreeSet<>();
    for (String after = ""; after != null; ) {
      ObjectStore.Page page = store.page(topicsDir, after, null);
      for (ObjectStore.Item item : page.items()) {
        int slash = item.key().indexOf('/', topicsDir.length());
        if (slash > 0) names.add(item.key().substring(0, slash + 1));
        // Of all characters, 0 comes next after the slash.
        after = slash > 0 ? item.key().substring(0, slash) + "0" : item.key();
      }
      if (page.next() == null || page.items().isEmpty()) after = null;
    }
    names.remove(topicsDir + "_winnow/");
    return names.stream().map(folder -> new TablePath(store, folder)).toList();
  }

  public static String folderOf(String key) {
    return key.substring(0, key.lastIndexOf('/') + 1);
  }

  public String topicsDir() {
    return folder.isEmpty() ? "" : folderOf(StringUtils.chop(folder));
  }

  public String name() {
    return StringUtils.chop(folder.substring(topicsDir().length()));
  }

  public String url() {
    return StringUtils.stripEnd(store.url(file == null ? folder : file), "/");
  }

  public ParquetFile read(ObjectStore.Item item) {
    ParquetFile stored = new ParquetFile(store.source(item.key(), item.size()));
    return contents == null
        ? stored
        : FormatException.guard(stored.source().name(), () -> contents.project(stored));
  }

  /** A file's key beneath this table's folder, or its URL if it lies elsewhere. */
  public String relative(String key) {
    return key.startsWith(folder) ? key.substring(folder.length()) : store.url(key);
  }

  /** Whether a key beneath this table is one of its data files. */
  public boolean isData(String key) {
    String path = "/" + key.substring(folder.length());
    FileName name = FileName.parse(key);
    // Engines skip names that start with _ or a dot, but a topic's or a partition's name may.
    boolean hidden =
        path.contains("/_winnow/") || HIDDEN.matcher(name == null ? path : folderOf(path)).find();
    return key.endsWith(".parquet")
        && !hidden
        && !isSchemaFile(key)
        && (name == null || !name.sibling());
  }

  /**
   * How the name of a file begins that has the table's schema and no rows. No topic's name sorts
   * before it.
   */
  public static final String SCHEMA_FILE = "+schema-";

  public static boolean isSchemaFile(String key) {
    return key.startsWith(SCHEMA_FILE, key.lastIndexOf('/') + 1);
  }

  private static final Pattern HIDDEN = Pattern.compile("/[_.][^/=]*(/|$)");

  /** The data files that hold each record once, even while a compaction is half done. */
  public List<ObjectStore.Item> files() {
    if (file != null)
      return List.of(new ObjectStore.Item(file, requireNonNull(store.head(file)).size(), 0));
    return contents == null ? TableFiles.of(this) : contents.files();
  }

  @Override
  public void close() {
    if (contents != null) contents.close();
    store.close();
  }
}
