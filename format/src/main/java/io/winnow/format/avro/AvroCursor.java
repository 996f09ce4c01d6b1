package io.winnow.format.avro;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.winnow.format.BadRecordException;
import io.winnow.format.page.Bytes;
import io.winnow.format.shred.KeySketch;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A position in Avro bytes. No length is trusted before it is checked against what is left. */
final class AvroCursor {
  /** Items that take no bytes, such as nulls, are not bounded by the record's length. */
  private static final int MAX_EMPTY_ITEMS = 1_000_000;

  final byte[] bytes;

  /** Whether a skip also checks the content of what it passes. */
  final boolean strict;

  final @Nullable Map<String, KeySketch> sketches;
  int at;
  int depth;
  private long items;

  AvroCursor(byte[] bytes, int at, boolean strict, @Nullable Map<String, KeySketch> sketches) {
    this.bytes = bytes;
    this.at = at;
    this.strict = strict;
    this.sketches = sketches;
  }

  int readByte() {
    if (at >= bytes.length)
      throw new BadRecordException(
          "the record is truncated: it ends after " + bytes.length + " bytes");
    return bytes[at++];
  }

  long readLong() {
    int first = readByte();
    return first >= 0 ? (first >>> 1) ^ -(first & 1) : readLonger(first & 0x7F);
  }

  private long readLonger(long low) {
    long value = low;
    for (int shift = 7; shift < 70; shift += 7) {
      int next = readByte();
      value |= (long) (next & 0x7F) << shift;
      if (next >= 0) return (value >>> 1) ^ -(value & 1);
    }
    throw new BadRecordException("a number is longer than 10 bytes");
  }

  int readIndex(int choices, String what) {
    long index = readLong();
    if (index < 0 || index >= choices)
      throw new BadRecordException(what + " " + index + " is not one of the schema's " + choices);
    return (int) index;
  }

  /** Reads a length, and leaves the position at the bytes that it counts. */
  int readLength() {
    // Nearly every length is one byte: even, and below 128.
    if (at < bytes.length && (bytes[at] & 0x81) == 0 && bytes[at] >> 1 < bytes.length - at)
      return bytes[at++] >> 1;
    long length = readLong();
    if (length < 0 || length > bytes.length - at) throw badLength(length);
    return (int) length;
  }

  private BadRecordException badLength(long length) {
    return new BadRecordException(
        length < 0
            ? "a length of " + length + " is negative"
            : "a length of "
                + length
                + " is larger than the "
                + (bytes.length - at)
                + " bytes left: the record is truncated or damaged");
  }

  /** Passes bytes, and returns where they start. */
  int take(int length) {
    if (length > bytes.length - at) throw badLength(length);
    at += length;
    return at - length;
  }

  /** The number of items in the next block of an array or map; 0 at its end. */
  int readBlock() {
    long count = readLong();
    if (count < 0) {
      count = -count;
      readLength();
    }
    if (count < 0 || count > 2L * bytes.length + MAX_EMPTY_ITEMS - items)
      throw new BadRecordException(
          "a count of " + count + " items is larger than the record can hold");
    items += count;
    return (int) count;
  }

  /** Engines refuse a whole file for one string that is not UTF-8. */
  void checkText(int from, int length) {
    long high = 0;
    int end = from + length;
    if (length >= 8) {
      for (int i = from; i < end - 8; i += 8) high |= Bytes.longAt(bytes, i);
      high |= Bytes.longAt(bytes, end - 8);
    } else {
      for (int i = from; i < end; i++) high |= bytes[i];
    }
    if ((high & 0x8080808080808080L) == 0) return;
    try {
      UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes, from, length));
    } catch (CharacterCodingException e) {
      throw new BadRecordException("a string is not valid UTF-8");
    }
  }

  void expectEnd() {
    if (at != bytes.length)
      throw new BadRecordException(
          (bytes.length - at)
              + " bytes follow the end of the record: it was written with another schema, or is damaged");
  }
}
