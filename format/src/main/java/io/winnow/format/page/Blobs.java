package io.winnow.format.page;

import java.util.Arrays;

/**
 * Byte strings. Each distinct one is stored once, as an entry, until there are too many for a
 * dictionary to pay; from then on each value is a new entry.
 */
public final class Blobs implements Values {
  private static final int MAX_DICTIONARY_BYTES = 4 << 20;
  private static final int CHECK_EVERY = 4096;
  private static final int[] NO_TABLE = {};
  private final Bytes heap = new Bytes(16);
  private int[] starts = new int[4];
  private int entries;
  private int[] ids = new int[4];
  private int size;
  // Pairs of hash and entry + 1, with linear probing.
  private int[] table = new int[16];
  // Per entry, the index of the value that made it, so that truncate can take it back.
  private int[] firstUse = new int[4];

  public static int hash(byte[] bytes, int from, int length) {
    long h = length;
    int end = from + length;
    if (length >= 8) {
      for (int i = from; i < end - 8; i += 8)
        h = Long.rotateLeft((h ^ Bytes.longAt(bytes, i)) * 0x9E3779B97F4A7C15L, 29);
      h ^= Bytes.longAt(bytes, end - 8);
    } else if (length >= 4) {
      h =
          h * 0x9E3779B97F4A7C15L
              ^ ((long) Bytes.intAt(bytes, from) << 32
                  | (Bytes.intAt(bytes, end - 4) & 0xFFFFFFFFL));
    } else {
      for (int i = from; i < end; i++) h = h << 8 | (bytes[i] & 0xFF);
    }
    h *= 0xD6E8FEB86659FD93L;
    return (int) (((h ^ (h >>> 32)) * 0xD6E8FEB86659FD93L) >>> 32);
  }

  public boolean add(byte[] bytes) {
    return add(bytes, 0, bytes.length);
  }

  /** Returns whether the value became a new entry, so that callers check its content only once. */
  public boolean add(byte[] bytes, int from, int length) {
    if (size == ids.length) ids = Arrays.copyOf(ids, size + (size >> 1) + 8);
    if (table == NO_TABLE) {
      append(bytes, from, length);
      return true;
    }
    // Sparse and sorted columns often repeat their last value, which needs no hash.
    if (size > 0 && equal(ids[size - 1], bytes, from, length)) {
      ids[size] = ids[size - 1];
      size++;
      return false;
    }
    int hash = hash(bytes, from, length);
    int slot = find(hash, bytes, from, length);
    if (table[slot + 1] != 0) {
      ids[size++] = table[slot + 1] - 1;
      return false;
    }
    insert(slot, hash, bytes, from, length);
    return true;
  }

  /** The entry with these bytes, or -1. Only for a set small enough to be {@link #distinct}. */
  public int entryOf(int hash, byte[] bytes, int from, int length) {
    return table[find(hash, bytes, from, length) + 1] - 1;
  }

  private int find(int hash, byte[] bytes, int from, int length) {
    int mask = table.length - 2;
    int slot = (hash << 1) & mask;
    while (table[slot + 1] != 0
        && (table[slot] != hash || !equal(table[slot + 1] - 1, bytes, from, length)))
      slot = (slot + 2) & mask;
    return slot;
  }

  public boolean equal(int entry, byte[] bytes, int from, int length) {
    int start = starts[entry];
    return starts[entry + 1] - start == length
        && Arrays.equals(heap.array(), start, start + length, bytes, from, from + length);
  }

  private void insert(int slot, int hash, byte[] bytes, int from, int length) {
    if (entries == firstUse.length) firstUse = Arrays.copyOf(firstUse, entries * 2);
    firstUse[entries] = size;
    append(bytes, from, length);
    table[slot] = hash;
    table[slot + 1] = entries;
    if (heap.size() > MAX_DICTIONARY_BYTES
        || (entries % CHECK_EVERY == 0 && entries > CHECK_EVERY && entries > size - (size >> 3))) {
      table = NO_TABLE;
      firstUse = NO_TABLE;
    } else if (entries * 4 > table.length) rehash();
  }

  private void append(byte[] bytes, int from, int length) {
    if (entries + 1 == starts.length) starts = Arrays.copyOf(starts, entries + (entries >> 1) + 8);
    heap.write(bytes, from, length);
    ids[size++] = entries++;
    starts[entries] = heap.size();
  }

  private void rehash() {
    // Entries go back in their order, so that removing the newest never breaks a probe chain.
    int[] hashes = new int[entries];
    for (int i = 0; i < table.length; i += 2)
      if (table[i + 1] != 0) hashes[table[i + 1] - 1] = table[i];
    table = new int[table.length * 2];
    int mask = table.length - 2;
    for (int entry = 0; entry < entries; entry++) {
      int slot = (hashes[entry] << 1) & mask;
      while (table[slot + 1] != 0) slot = (slot + 2) & mask;
      table[slot] = hashes[entry];
      table[slot + 1] = entry + 1;
    }
  }

  @Override
  public void truncate(int newSize) {
    if (newSize >= size) return;
    // Without a table, unused entries may stay: they are never written, as no dictionary is.
    while (distinct() && entries > 0 && firstUse[entries - 1] >= newSize) {
      int start = start(entries - 1);
      int length = length(entries - 1);
      table[find(hash(heap.array(), start, length), heap.array(), start, length) + 1] = 0;
      entries--;
      heap.resize(start);
    }
    size = newSize;
  }

  /** Whether all entries differ, and so form a dictionary. */
  public boolean distinct() {
    return table != NO_TABLE;
  }

  public int entries() {
    return entries;
  }

  public int entry(int index) {
    return ids[index];
  }

  int[] ids() {
    return ids;
  }

  public byte[] heap() {
    return heap.array();
  }

  public int start(int entry) {
    return starts[entry];
  }

  public int length(int entry) {
    return starts[entry + 1] - starts[entry];
  }

  public byte[] get(int index) {
    return Arrays.copyOfRange(heap(), starts[ids[index]], starts[ids[index] + 1]);
  }

  @Override
  public int size() {
    return size;
  }

  @Override
  public long retainedBytes() {
    return 160
        + heap.array().length
        + 4L * (starts.length + ids.length + table.length + firstUse.length);
  }
}
