package io.winnow.format.proto;

import io.winnow.format.BadRecordException;
import io.winnow.format.page.Bytes;
import io.winnow.format.schema.Type;

/** Steps through the fields of a message. No length is trusted before it is checked. */
final class WireReader {
  static final int VARINT = 0;
  static final int FIXED64 = 1;
  static final int LENGTH = 2;
  static final int GROUP = 3;
  static final int FIXED32 = 5;
  private static final int END_GROUP = 4;

  final byte[] bytes;
  private final int end;
  private int at;
  private int start;

  // The current field, and where its value lies: without its length, or a group's tags.
  int number;
  int wireType;
  int from;
  int to;

  WireReader(byte[] bytes, int from, int to) {
    this.bytes = bytes;
    at = from;
    end = to;
  }

  WireReader(Slice slice) {
    this(slice.bytes(), slice.from(), slice.to());
  }

  /** The current field as it came, with its tag. */
  Slice whole() {
    return new Slice(bytes, start, at);
  }

  Slice value() {
    return new Slice(bytes, from, to);
  }

  /** Moves to the next field, if there is one. */
  boolean next() {
    if (at >= end) return false;
    start = at;
    int tag = tag();
    number = tag >>> 3;
    wireType = tag & 7;
    pass(wireType, number, 0);
    return true;
  }

  /** Moves to the next number of a packed field, if there is one. */
  boolean nextPacked(int type) {
    if (at >= end) return false;
    pass(type, 0, 0);
    return true;
  }

  private int tag() {
    long tag = varint();
    if (tag >>> 3 == 0 || tag >>> 32 != 0)
      throw new BadRecordException(
          "a field number is not valid: the record is damaged, or is not Protobuf");
    return (int) tag;
  }

  private void pass(int type, int field, int depth) {
    int first = at;
    switch (type) {
      case VARINT -> varint();
      case FIXED64 -> take(8);
      case FIXED32 -> take(4);
      case LENGTH -> first = take(varint());
      case GROUP -> {
        to = passGroup(field, depth + 1);
        from = first;
        return;
      }
      default ->
          throw new BadRecordException(
              "the wire type "
                  + type
                  + " is not valid here: the record is damaged, or is not Protobuf");
    }
    from = first;
    to = at;
  }

  /** Returns where the group's fields end. */
  private int passGroup(int field, int depth) {
    if (depth > Type.MAX_DEPTH)
      throw new BadRecordException(
          "groups nest deeper than the limit of " + Type.MAX_DEPTH + " levels");
    while (true) {
      int before = at;
      int tag = tag();
      if (tag == (field << 3 | END_GROUP)) return before;
      pass(tag & 7, tag >>> 3, depth);
    }
  }

  private int take(long length) {
    if (length < 0 || length > end - at) throw truncated();
    at += (int) length;
    return at - (int) length;
  }

  private long varint() {
    if (at < end && bytes[at] >= 0) return bytes[at++];
    long value = 0;
    for (int shift = 0; shift < 70; shift += 7) {
      if (at >= end) throw truncated();
      byte next = bytes[at++];
      value |= (long) (next & 0x7F) << shift;
      if (next >= 0) return value;
    }
    throw new BadRecordException("a number is longer than 10 bytes");
  }

  private static BadRecordException truncated() {
    return new BadRecordException(
        "a field runs past the end of its message: the record is truncated or damaged");
  }

  /** The bits of a number that a reader has passed, in any of its three wire types; 0 for none. */
  static long bits(int type, byte[] bytes, int from, int to) {
    if (from == to) return 0;
    if (type != VARINT)
      return type == FIXED64 ? Bytes.longAt(bytes, from) : Bytes.intAt(bytes, from);
    long value = 0;
    for (int i = from; i < to; i++) value |= (long) (bytes[i] & 0x7F) << (7 * (i - from));
    return value;
  }
}
