package io.winnow.format.avro;

import io.winnow.format.BadRecordException;
import io.winnow.format.column.Buffer;
import io.winnow.format.column.GroupBuffer;
import io.winnow.format.column.LeafBuffer;
import io.winnow.format.input.Input;
import io.winnow.format.page.Bytes;
import io.winnow.format.schema.Field;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Reads a record's fields. A null field costs only the reading of its union tag. */
final class RecordDecoder extends ValueDecoder {
  // The most common kinds of field are read without calling their decoder, which saves a cache miss
  // or two.
  private static final int OTHER = 0;
  private static final int OPTIONAL = 1;
  private static final int TEXT = 2;
  private static final int LONG = 4;

  private static final int LONG_RUN = 64;
  private static final byte[] ZEROS = new byte[1024];

  private byte[] shapes = {};
  private Field[] fields = {};
  private Position[] positions = {};
  private final Map<String, Integer> byName = new HashMap<>();
  // For each field, how many consecutive fields from there are null if their first byte is zero.
  private int[] zeroNulls = {};
  private int emptyFields;
  private @Nullable Position union;

  /**
   * This is separate from the constructor, so that a recursive record's fields can refer to their
   * decoder.
   */
  void define(List<Field> allFields, List<Position> allPositions) {
    fields = allFields.toArray(Field[]::new);
    positions = allPositions.toArray(Position[]::new);
    // Each record is asked for constant names, and interned ones are found without comparing text.
    for (int i = 0; i < fields.length; i++) byName.putIfAbsent(fields[i].label().intern(), i);
    // A setting that names a field goes on working once a schema has renamed it.
    for (int i = 0; i < fields.length; i++)
      for (String alias : fields[i].naming().aliases()) byName.putIfAbsent(alias, i);
    shapes = new byte[fields.length];
    for (int i = 0; i < fields.length; i++) shapes[i] = (byte) shapeOf(positions[i]);
    emptyFields =
        (int) allPositions.stream().filter(p -> p.branches() == 0 && p.decoder().isEmpty()).count();
    zeroNulls = new int[fields.length + 1];
    for (int i = fields.length - 1; i >= 0; i--)
      zeroNulls[i] =
          positions[i].branches() > 0 && positions[i].nullBranch() == 0 ? zeroNulls[i + 1] + 1 : 0;
  }

  private static int shapeOf(Position position) {
    int value =
        position.decoder() instanceof BytesDecoder bytes && bytes.isText()
            ? TEXT
            : position.decoder() instanceof NumberDecoder number && number.isLong() ? LONG : OTHER;
    if (position.branches() == 2 && position.nullBranch() == 0) return value | OPTIONAL;
    return position.branches() == 0 ? value : OTHER;
  }

  /**
   * Returns a copy for a top-level union of null and this record. It rejects null, which cannot be
   * a row.
   */
  RecordDecoder insideUnion(Position union) {
    RecordDecoder copy = new RecordDecoder();
    copy.define(List.of(fields), List.of(positions));
    copy.union = union;
    return copy;
  }

  private void enter(AvroCursor in) {
    if (union != null && !union.present(in))
      throw new BadRecordException("the top-level record is null");
    if (emptyFields > 0) in.countItems(emptyFields);
  }

  @Override
  boolean isEmpty() {
    return emptyFields == fields.length;
  }

  /** Skips null fields, eight at a time, and returns the first field that may not be null. */
  private int skipNulls(AvroCursor in, int from) {
    int field = from;
    while (zeroNulls[field] > 0 && in.at + 8 <= in.bytes.length) {
      int nulls =
          Math.min(
              Long.numberOfTrailingZeros(Bytes.longAt(in.bytes, in.at)) >> 3, zeroNulls[field]);
      in.at += nulls;
      field += nulls;
      if (nulls < 8) break;
      if (zeroNulls[field] >= LONG_RUN) field += skipLongRun(in, zeroNulls[field]);
    }
    return field;
  }

  /** Uses the JDK's vectorized comparison, whose setup cost pays off in very wide records. */
  private static int skipLongRun(AvroCursor in, int most) {
    int length = Math.min(Math.min(most, ZEROS.length), in.bytes.length - in.at);
    int mismatch = Arrays.mismatch(in.bytes, in.at, in.at + length, ZEROS, 0, length);
    int nulls = mismatch < 0 ? length : mismatch;
    in.at += nulls;
    return nulls;
  }

  @Override
  void write(AvroCursor in, Buffer out, int slot) {
    writeFields(in, (GroupBuffer) out, out.mark(slot));
  }

  void writeFields(AvroCursor in, GroupBuffer group, int index) {
    enter(in);
    Buffer[] children = group.binding(this, fields.length);
    int i = 0;
    try {
      for (i = skipNulls(in, 0); i < fields.length; i = skipNulls(in, i + 1)) {
        int shape = shapes[i];
        if (shape == OTHER
            ? !positions[i].present(in)
            : (shape & OPTIONAL) != 0 && in.readIndex(2, "union branch") == 0) continue;
        Buffer child = children[i];
        if (child == null) child = children[i] = group.child(fields[i]);
        if ((shape & TEXT) != 0) BytesDecoder.writeText(in, (LeafBuffer) child, index);
        else if ((shape & LONG) != 0) ((LeafBuffer) child).add(index, in.readLong());
        else positions[i].decoder().write(in, child, index);
      }
    } catch (BadRecordException e) {
      throw e.within(fields[i].label());
    }
  }

  @Override
  void skip(AvroCursor in) {
    enter(in);

    int i = 0;
    try {
      for (i = skipNulls(in, 0); i < fields.length; i = skipNulls(in, i + 1)) skipField(in, i);
    } catch (BadRecordException e) {
      throw e.within(fields[i].label());
    }
  }

  private void skipField(AvroCursor in, int field) {
    int shape = in.strict ? OTHER : shapes[field];
    if ((shape & (TEXT | LONG)) == 0) positions[field].skip(in);
    else if ((shape & OPTIONAL) == 0 || in.readIndex(2, "union branch") != 0) {
      if ((shape & TEXT) != 0) in.take(in.readLength());
      else in.readLong();
    }
  }

  /** Skips the record, and returns where each field starts and where the last one ends. */
  int[] starts(AvroCursor in) {
    enter(in);
    int[] starts = new int[fields.length + 1];
    for (int i = 0; i < fields.length; i++) {
      starts[i] = in.at;
      skipField(in, i);
    }
    starts[fields.length] = in.at;
    return starts;
  }

  /** -1 if there is no such field. */
  int indexOf(String name) {
    return byName.getOrDefault(name, -1);
  }

  Position position(int field) {
    return positions[field];
  }

  @Override
  @Nullable Object find(AvroCursor in, List<String> path) {
    if (path.isEmpty()) return super.find(in, path);
    enter(in);
    Integer wanted = byName.get(path.get(0));
    if (wanted == null) return Input.NO_SUCH_FIELD;
    for (int i = 0; i < wanted; i++) positions[i].skip(in);
    return positions[wanted].find(in, path.subList(1, path.size()));
  }
}
