package io.winnow.lake.iceberg.upsert;

import io.winnow.lake.metadata.TableException;
import java.io.IOException;
import java.nio.ByteOrder;
import java.nio.LongBuffer;
import java.nio.channels.ClosedByInterruptException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.concurrent.CancellationException;
import org.jspecify.annotations.Nullable;

/**
 * An array of zeros that lies outside the heap unless it is small. Its file in java.io.tmpdir has
 * no name, so nothing is left of it after a crash.
 */
final class ScratchLongs implements AutoCloseable {
  private static final int MOST_ON_HEAP = 1 << 13;

  /** A mapping holds less than 2 GiB. */
  private static final int PART_BITS = 27;

  private final LongBuffer[] parts;
  private final @Nullable FileChannel file;
  final long length;

  ScratchLongs(long length) {
    this.length = length;
    parts = new LongBuffer[(int) (length >> PART_BITS) + 1];
    if (length <= MOST_ON_HEAP) {
      parts[0] = LongBuffer.allocate((int) length);
      file = null;
      return;
    }
    try {
      Path path = Files.createTempFile("winnow-index", "");
      // A mapped file that meets a full disk ends in an error that says nothing.
      long free = Files.getFileStore(path).getUsableSpace();
      file =
          FileChannel.open(
              path,
              StandardOpenOption.READ,
              StandardOpenOption.WRITE,
              StandardOpenOption.DELETE_ON_CLOSE);
      if (free < 8 * length) {
        file.close();
        throw new TableException(
            "the index of a table's keys needs "
                + ((8 * length) >> 20)
                + " MiB more in "
                + path.getParent()
                + ". Make room there, or start the worker with another java.io.tmpdir");
      }
      for (int i = 0; i < parts.length; i++) {
        long from = (long) i << PART_BITS;
        parts[i] =
            file.map(
                    FileChannel.MapMode.READ_WRITE,
                    8 * from,
                    8 * Math.min(1L << PART_BITS, length - from))
                .order(ByteOrder.nativeOrder())
                .asLongBuffer();
      }
    } catch (ClosedByInterruptException e) {
      throw new CancellationException("interrupted");
    } catch (IOException e) {
      throw new TableException(
          "the index of a table's keys cannot be written to java.io.tmpdir: " + e);
    }
  }

  long get(long index) {
    return parts[(int) (index >> PART_BITS)].get((int) index & ((1 << PART_BITS) - 1));
  }

  void set(long index, long value) {
    parts[(int) (index >> PART_BITS)].put((int) index & ((1 << PART_BITS) - 1), value);
  }

  /** Only the collector can end a mapping, so the file is emptied to free its room now. */
  @Override
  public void close() {
    if (file == null) return;
    try (file) {
      file.truncate(0);
    } catch (IOException e) {
      /* The room is freed with the mapping. */
    }
  }
}
