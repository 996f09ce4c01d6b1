package io.winnow.lake.store;

import io.winnow.format.file.Source;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** What Winnow needs of S3, or of a local folder. Failures are {@link StoreException}s. */
public interface ObjectStore extends AutoCloseable {
  /** An object; {@code modified} is in epoch milliseconds. */
  record Item(String key, long size, long modified) {}

  /** An object's size, and the nonce of the upload that made it, if the store has one. */
  record Head(long size, @Nullable String nonce) {}

  record OpenUpload(String key, String id) {}

  /** The key as a query engine would name it. */
  String url(String key);

  byte @Nullable [] get(String key);

  byte[] read(String key, long offset, int length);

  @Nullable Head head(String key);

  /** Hands over each object beneath a folder. A retried listing may hand one over again. */
  void list(String folder, Consumer<Item> each);

  /** Writes the object unless the key exists, and returns whether it did. */
  boolean create(String key, byte[] bytes);

  void put(String key, byte[] bytes);

  void delete(String key);

  String startUpload(String key, String nonce, Map<String, String> tags);

  /** Parts are numbered from 1 and sent in order. Returns the part's ETag. */
  String uploadPart(OpenUpload upload, int number, byte[] bytes, int length);

  String copyPart(OpenUpload upload, int number, String source, long offset, long length);

  /** Makes the upload visible. Returns false if the upload is gone or its key is taken. */
  boolean complete(OpenUpload upload, List<String> parts);

  void abort(OpenUpload upload);

  List<OpenUpload> uploads(String prefix);

  /** The least size of every part but the last. */
  int minPartBytes();

  @Override
  void close();

  default List<Item> list(String folder) {
    Map<String, Item> items = new TreeMap<>();
    list(folder, item -> items.put(item.key(), item));
    return List.copyOf(items.values());
  }

  default Source source(String key, long size) {
    return new Stored(this, key, size);
  }

  /** An object as a file that is read by ranges. */
  record Stored(ObjectStore store, String key, long size) implements Source {
    @Override
    public String name() {
      return store.url(key);
    }

    @Override
    public byte[] read(long offset, int length) {
      return length == 0 ? new byte[0] : store.read(key, offset, length);
    }
  }
}
