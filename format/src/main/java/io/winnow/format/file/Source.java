package io.winnow.format.file;

import java.util.Arrays;

/** A file that can be read by ranges. */
public interface Source {
  String name();

  long size();

  byte[] read(long offset, int length);

  static Source of(String name, byte[] bytes) {
    return new Source() {
      @Override
      public String name() {
        return name;
      }

      @Override
      public long size() {
        return bytes.length;
      }

      @Override
      public byte[] read(long offset, int length) {
        return Arrays.copyOfRange(bytes, (int) offset, (int) offset + length);
      }
    };
  }
}
