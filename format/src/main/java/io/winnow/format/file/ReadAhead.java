package io.winnow.format.file;

import java.util.Arrays;

/** Serves nearby small reads from one larger read, since each read of an object is a request. */
public final class ReadAhead implements Source {
  private final Source source;
  private final int window;
  private byte[] bytes = {};
  private long start;

  public ReadAhead(Source source, int window) {
    this.source = source;
    this.window = window;
  }

  @Override
  public String name() {
    return source.name();
  }

  @Override
  public long size() {
    return source.size();
  }

  @Override
  public byte[] read(long offset, int length) {
    checkRange(offset, length);
    if (offset < start || offset + length > start + bytes.length) {
      if (length >= window) return source.read(offset, length);
      start = size() <= window ? 0 : offset;
      bytes = source.read(start, (int) Math.min(window, size() - start));
    }
    return Arrays.copyOfRange(bytes, (int) (offset - start), (int) (offset - start) + length);
  }
}
