package io.winnow.lake.iceberg.upsert;

import static java.util.Objects.requireNonNull;

import io.winnow.lake.metadata.TableException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.LongBuffer;
import java.nio.channels.ClosedByInterruptException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.zip.CRC32C;
import org.apache.commons.io.FileUtils;
import org.jspecify.annotations.Nullable;

/** An array of longs, initially zero, that is mapped from a temporary file unless it is small. */
final class ScratchLongs implements AutoCloseable {
  private static final int MAX_ON_HEAP = 1 << 13;

  /**
   * Linux may cache a file in pieces as large as the writes that made it. The first change of each
   * mapped page then costs time for its whole piece, so these writes are small.
   */
  private static final ByteBuffer ZEROS = ByteBuffer.allocateDirect(64 << 10);

  /** A single mapping must be smaller than 2 GiB. */
  private static final int PART_BITS = 27;

  private final LongBuffer[] parts;
  private final List<ByteBuffer> mappings = new ArrayList<>();
  final long length;

  // These are null for an array on the heap, and once the file has been saved or removed.
  private @Nullable Path path;
  private @Nullable FileChannel file;

  ScratchLongs(long length) {
    this(length, ScratchFiles.defaultFolder());
  }

  ScratchLongs(long length, Path folder) {
    this(length, new LongBuffer[(int) (length >> PART_BITS) + 1]);
    if (length <= MAX_ON_HEAP) {
      parts[0] = LongBuffer.allocate((int) length);
      return;
    }
    try {
      path = ScratchFiles.create(folder);
      file = FileChannel.open(path, StandardOpenOption.READ, StandardOpenOption.WRITE);
      allocate(file, 8 * length);
      map(file);
    } catch (IOException e) {
      close();
      if (e instanceof ClosedByInterruptException) throw new CancellationException("interrupted");
      throw new TableException(
          "the index of a table's keys needs "
              + (((8 * length) >> 20) + 1)
              + " MiB more in "
              + folder
              + " ("
              + e
              + "). Make room there, or start the worker with another java.io.tmpdir");
    }
  }

  private ScratchLongs(long length, LongBuffer[] parts) {
    this.length = length;
    this.parts = parts;
  }

  /**
   * Allocates the file's disk space now. A sparse mapped file would hit a full disk at some later
   * write, with an error that names neither the disk nor the file.
   */
  private static void allocate(FileChannel file, long bytes) throws IOException {
    for (long done = 0; done < bytes; )
      done +=
          file.write(ZEROS.duplicate().limit((int) Math.min(ZEROS.capacity(), bytes - done)), done);
  }

  private void map(FileChannel channel) throws IOException {
    for (int i = 0; i < parts.length; i++) {
      long from = (long) i << PART_BITS;
      mappings.add(
          channel.map(
              FileChannel.MapMode.READ_WRITE,
              8 * from,
              8 * Math.min(1L << PART_BITS, length - from)));
      parts[i] = mappings.get(i).order(ByteOrder.nativeOrder()).asLongBuffer();
    }
  }

  long get(long index) {
    return parts[(int) (index >> PART_BITS)].get((int) index & ((1 << PART_BITS) - 1));
  }

  void set(long index, long value) {
    parts[(int) (index >> PART_BITS)].put((int) index & ((1 << PART_BITS) - 1), value);
  }

  private long checksum() {
    CRC32C checksum = new CRC32C();
    mappings.forEach(mapping -> checksum.update(mapping.duplicate()));
    return checksum.getValue();
  }

  /** Saves the array, which must not be used afterwards. A file is moved, and not copied. */
  void saveTo(SavedIndex.Output out) throws IOException {
    out.writeLong(length);
    if (length <= MAX_ON_HEAP) {
      for (int i = 0; i < length; i++) out.writeLong(get(i));
      return;
    }
    out.writeLong(checksum());
    Files.move(requireNonNull(path), out.nextFile());
    requireNonNull(file).close();
    path = null;
    file = null;
  }

  /** Takes over a saved array. Throws IOException if it is damaged. */
  static ScratchLongs restoreFrom(SavedIndex.Input in) throws IOException {
    long length = in.readLong();
    if (length <= MAX_ON_HEAP) {
      ScratchLongs small = new ScratchLongs(length);
      for (int i = 0; i < length; i++) small.set(i, in.readLong());
      return small;
    }
    ScratchLongs large = new ScratchLongs(length, new LongBuffer[(int) (length >> PART_BITS) + 1]);
    try {
      large.path = ScratchFiles.create(ScratchFiles.defaultFolder());
      Files.move(in.nextFile(), large.path, StandardCopyOption.REPLACE_EXISTING);
      large.file = FileChannel.open(large.path, StandardOpenOption.READ, StandardOpenOption.WRITE);
      if (large.file.size() != 8 * length)
        throw new IOException("one of its files has the wrong size");
      large.map(large.file);
      if (large.checksum() != in.readLong())
        throw new IOException("one of its files has the wrong checksum");
      return large;
    } catch (IOException e) {
      large.close();
      throw e;
    }
  }

  /**
   * Only the garbage collector can unmap the file, so it is truncated to free its disk space now.
   */
  @Override
  public void close() {
    try (FileChannel open = file) {
      if (open != null) open.truncate(0);
    } catch (IOException e) {
      /* The room is freed with the mapping. */
    }
    if (path != null) FileUtils.deleteQuietly(path.toFile());
    path = null;
    file = null;
  }
}
