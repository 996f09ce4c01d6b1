package io.winnow.connect.input;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.winnow.format.BadRecordException;
import io.winnow.format.page.Bytes;
import org.apache.avro.Schema;
import org.jspecify.annotations.Nullable;

/** Writes values of one Connect schema as Avro bytes of this schema. */
record StructEncoder(Schema schema, StructEncoder.Writer writer) {
  static final Writer TEXT =
      (value, out, depth) -> writeBytes(((CharSequence) value).toString().getBytes(UTF_8), out);

  interface Writer {
    void write(Object value, Bytes out, int depth);
  }

  @SuppressWarnings("ReferenceEquality") // The writer is one object.
  boolean isText() {
    return writer == TEXT;
  }

  void encode(Object value, Bytes out) {
    write(value, out, 0);
  }

  /** A null is legal only in a union with null, which always has it first. */
  void write(@Nullable Object value, Bytes out, int depth) {
    // Most values are strings, and those are written without the calls that a writer takes.
    if (value instanceof String text && writer == TEXT) {
      writeBytes(text.getBytes(UTF_8), out);
    } else if (value != null) {
      try {
        writer.write(value, out, depth);
      } catch (ClassCastException | ArithmeticException e) {
        throw new BadRecordException(
            "a "
                + value.getClass().getSimpleName()
                + " does not fit the schema's "
                + schema.getName());
      }
    } else if (schema.isUnion() && schema.getTypes().get(0).isNullable()) {
      out.write(0);
    } else {
      throw new BadRecordException("it is null, but not optional");
    }
  }

  static void writeBytes(byte[] bytes, Bytes out) {
    out.writeZigzag(bytes.length);
    out.write(bytes);
  }
}
