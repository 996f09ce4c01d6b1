package io.winnow.format.page;

import java.io.OutputStream;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.Arrays;

/** A growable byte buffer without locks, whose array its owner may use directly. */
public final class Bytes extends OutputStream {
  private static final VarHandle LONGS =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);
  private static final VarHandle INTS =
      MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.LITTLE_ENDIAN);
  private byte[] array;
  private int size;

  public Bytes(int capacity) {
    array = new byte[capacity];
  }

  public static long longAt(byte[] bytes, int at) {
    return (long) LONGS.get(bytes, at);
  }

  public static int intAt(byte[] bytes, int at) {
    return (int) INTS.get(bytes, at);
  }

  public byte[] array() {
    return array;
  }

  public int size() {
    return size;
  }

  public void resize(int newSize) {
    size = newSize;
  }

  public Bytes clear() {
    size = 0;
    return this;
  }

  public byte[] copy() {
    return Arrays.copyOf(array, size);
  }

  public void reserve(int more) {
    if (more > array.length - size) grow(more);
  }

  private void grow(int more) {
    array =
        Arrays.copyOf(
            array, Math.max(Math.addExact(size, more), array.length + (array.length >> 1) + 16));
  }

  @Override
  public void write(int b) {
    reserve(1);
    array[size++] = (byte) b;
  }

  @Override
  public void write(byte[] bytes) {
    write(bytes, 0, bytes.length);
  }

  @Override
  public void write(byte[] bytes, int from, int length) {
    reserve(length);
    System.arraycopy(bytes, from, array, size, length);
    size += length;
  }

  public void write(Bytes other) {
    write(other.array, 0, other.size);
  }

  public void writeInt(int value) {
    reserve(4);
    INTS.set(array, size, value);
    size += 4;
  }

  public void setInt(int at, int value) {
    INTS.set(array, at, value);
  }

  public void writeLong(long value) {
    reserve(8);
    LONGS.set(array, size, value);
    size += 8;
  }

  public void writeVarint(long value) {
    reserve(10);
    long rest = value;
    for (; (rest & ~0x7FL) != 0; rest >>>= 7) array[size++] = (byte) (rest | 0x80);
    array[size++] = (byte) rest;
  }

  public void writeZigzag(long value) {
    writeVarint((value << 1) ^ (value >> 63));
  }
}
