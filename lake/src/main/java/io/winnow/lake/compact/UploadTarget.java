package io.winnow.lake.compact;

import io.winnow.format.file.Source;
import io.winnow.format.page.Bytes;
import io.winnow.format.stitch.CopyTarget;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.store.Upload;
import java.util.function.LongConsumer;

/** Streams a stitched file into an upload. Large ranges are copied by the store itself. */
final class UploadTarget implements CopyTarget {
  private static final long MAX_COPY = 1L << 30;
  private final Upload upload;
  private final int minPart;
  private final int partBytes;
  private final LongConsumer throttle;
  private final Bytes part = new Bytes(0);

  UploadTarget(Upload upload, int minPart, int partBytes, LongConsumer throttle) {
    this.upload = upload;
    this.minPart = minPart;
    this.partBytes = partBytes;
    this.throttle = throttle;
  }

  @Override
  public void write(byte[] bytes, int from, int length) {
    part.write(bytes, from, length);
    if (part.size() >= partBytes) flush();
  }

  @Override
  public void copy(Source source, long offset, long length) {
    // What is buffered must first grow to a legal part, and what is left must be one too.
    long head = part.size() == 0 ? 0 : Math.max(0, minPart - part.size());
    if (!(source instanceof ObjectStore.Stored stored)
        || length - head <= Math.max(minPart, 64 << 10)) {
      CopyTarget.super.copy(source, offset, length);
      return;
    }
    part.write(source.read(offset, (int) head));
    flush();
    for (long done = head; done < length; ) {
      long size = length - done > 2 * MAX_COPY ? MAX_COPY : length - done;
      upload.copy(stored.key(), offset + done, size);
      throttle.accept(size);
      done += size;
    }
  }

  void flush() {
    if (part.size() == 0) return;
    upload.part(part.array(), part.size());
    throttle.accept(part.size());
    part.clear();
  }
}
