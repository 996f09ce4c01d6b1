package io.winnow.format.stitch;

import io.winnow.format.file.Source;
import java.io.OutputStream;
import org.jspecify.annotations.Nullable;

/** Joins neighbouring copies into one, so that a row group is one range and not one per chunk. */
final class CopyStream extends OutputStream {
  private final CopyTarget target;
  private @Nullable Source source;
  private long start;
  private long end;

  CopyStream(CopyTarget target) {
    this.target = target;
  }

  void copy(Source from, long offset, long length) {
    if (!from.equals(source) || offset != end) {
      flush();
      source = from;
      start = offset;
    }
    end = offset + length;
  }

  @Override
  public void write(int b) {
    write(new byte[] {(byte) b}, 0, 1);
  }

  @Override
  public void write(byte[] bytes, int from, int length) {
    flush();
    target.write(bytes, from, length);
  }

  @Override
  public void flush() {
    if (source != null) target.copy(source, start, end - start);
    source = null;
  }
}
