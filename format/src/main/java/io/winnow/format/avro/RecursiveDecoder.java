package io.winnow.format.avro;

import io.winnow.format.BadRecordException;
import io.winnow.format.column.Buffer;
import io.winnow.format.column.LeafBuffer;
import io.winnow.format.page.Bytes;
import java.io.IOException;
import java.util.List;
import org.apache.avro.AvroRuntimeException;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.io.DecoderFactory;
import org.apache.avro.io.Encoder;
import org.apache.avro.io.EncoderFactory;
import org.jspecify.annotations.Nullable;

/** A record inside itself. Parquet has no such type, so it becomes text in Avro's JSON encoding. */
final class RecursiveDecoder extends ValueDecoder {
  static final int MAX_DEPTH = 200;
  private final Schema schema;
  private final RecordDecoder record;

  RecursiveDecoder(Schema schema, RecordDecoder record) {
    this.schema = schema;
    this.record = record;
  }

  @Override
  void write(AvroCursor in, Buffer out, int slot) {
    int start = in.at;
    record.skip(in);
    Bytes text = new Bytes(4 * (in.at - start));
    try {
      Object datum =
          new GenericDatumReader<>(schema)
              .read(null, DecoderFactory.get().binaryDecoder(in.bytes, start, in.at - start, null));
      Encoder json = EncoderFactory.get().jsonEncoder(schema, text);
      new GenericDatumWriter<>(schema).write(datum, json);
      json.flush();
    } catch (IOException | AvroRuntimeException e) {
      throw new BadRecordException("a recursive value cannot be stored: " + e.getMessage());
    }
    ((LeafBuffer) out).add(slot, text.array(), 0, text.size());
  }

  @Override
  void skip(AvroCursor in) {
    record.skip(in);
  }

  @Override
  @Nullable Object find(AvroCursor in, List<String> path) {
    return record.find(in, path);
  }
}
