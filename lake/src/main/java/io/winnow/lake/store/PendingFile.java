package io.winnow.lake.store;

import java.util.List;

/** A file whose parts are all uploaded, and that stays invisible until it is completed. */
public record PendingFile(String key, String upload, List<String> parts, String nonce, long size) {
  public ObjectStore.OpenUpload open() {
    return new ObjectStore.OpenUpload(key, upload);
  }

  /**
   * Makes the file visible, and returns whether it now is. Anyone may call this, any number of
   * times.
   */
  public boolean complete(ObjectStore store) {
    return store.complete(open(), parts) || existsIn(store);
  }

  /** Asks by the whole key, because MinIO lists no uploads for a shorter prefix. */
  public boolean isOpenIn(ObjectStore store) {
    return store.uploads(key).contains(open());
  }

  /** Whether the object at the key came from this very upload. */
  public boolean existsIn(ObjectStore store) {
    ObjectStore.Head head = store.head(key);
    return head != null
        && head.size() == size
        && (head.nonce() == null || nonce.equals(head.nonce()));
  }
}
