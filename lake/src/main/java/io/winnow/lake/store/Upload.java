package io.winnow.lake.store;

import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Writes one object, either as a multipart upload that starts with its first part or with a single
 * PUT.
 */
public final class Upload {
  private final ObjectStore store;
  private final Supplier<String> naming;
  private @Nullable String key;
  private final String nonce = UUID.randomUUID().toString();
  private final List<String> parts = new ArrayList<>();
  private ObjectStore.Labels labels = ObjectStore.Labels.NONE;
  private ObjectStore.@Nullable OpenUpload open;
  private long size;

  public Upload(ObjectStore store, String key) {
    this(store, () -> key);
  }

  /** The supplier is asked for the key once, when it is first needed. */
  public Upload(ObjectStore store, Supplier<String> key) {
    this.store = store;
    naming = key;
  }

  public String key() {
    if (key == null) key = naming.get();
    return key;
  }

  /** Sets the object's labels. This has no effect once the first part has been sent. */
  public void label(ObjectStore.Labels given) {
    labels = given;
  }

  private ObjectStore.OpenUpload open() {
    if (open == null)
      open = new ObjectStore.OpenUpload(key(), store.startUpload(key(), nonce, labels));
    return open;
  }

  public void part(byte[] bytes, int length) {
    parts.add(store.uploadPart(open(), parts.size() + 1, bytes, length));
    size += length;
  }

  public void copy(String source, long offset, long length) {
    parts.add(store.copyPart(open(), parts.size() + 1, source, offset, length));
    size += length;
  }

  public boolean hasStarted() {
    return open != null;
  }

  /** Writes the object with a single PUT instead of parts. It is visible at once. */
  public PendingFile putWhole(byte[] bytes) {
    store.putFile(key(), bytes, labels);
    return new PendingFile(key(), "", List.of(), "", bytes.length);
  }

  /** Completes the upload, so that the object is visible like one that was put whole. */
  public PendingFile complete() {
    PendingFile file = finish();
    if (file.complete(store)) return new PendingFile(key(), "", List.of(), "", size);
    boolean isOpen = file.isOpenIn(store);
    throw new StoreException(
        isOpen ? StoreException.Reason.PERMANENT : StoreException.Reason.UPLOAD_GONE,
        store.url(key())
            + (isOpen
                ? ": the store refuses to complete its upload"
                : ": its upload has been aborted"),
        null);
  }

  public PendingFile finish() {
    return new PendingFile(key(), open().id(), List.copyOf(parts), nonce, size);
  }

  /**
   * Aborts the upload. Call this only if no log entry lists it, and none that is in doubt could.
   */
  public void abort() {
    if (open != null) store.abort(open);
  }
}
