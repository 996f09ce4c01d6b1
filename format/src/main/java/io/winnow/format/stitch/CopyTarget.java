package io.winnow.format.stitch;

import io.winnow.format.file.Source;

/** Where a stitched file goes. A store may copy a range without its bytes passing through here. */
public interface CopyTarget {
  void write(byte[] bytes, int from, int length);

  default void copy(Source source, long offset, long length) {
    int step = 1 << 20;
    for (long done = 0; done < length; done += step) {
      byte[] bytes = source.read(offset + done, (int) Math.min(step, length - done));
      write(bytes, 0, bytes.length);
    }
  }
}
