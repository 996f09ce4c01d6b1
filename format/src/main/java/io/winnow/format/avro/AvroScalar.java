package io.winnow.format.avro;

import io.winnow.format.column.Buffer;
import io.winnow.format.input.Input;
import io.winnow.format.settings.WriterSettings;
import java.util.List;
import org.apache.avro.Schema;
import org.jspecify.annotations.Nullable;

/** Reads single values of one scalar Avro type, as a record's plan reads its fields. */
public final class AvroScalar {
  private final ValueDecoder decoder;

  public AvroScalar(Schema schema, WriterSettings settings) {
    decoder = new PlanCompiler(settings).value(schema).decoder();
  }

  /** Appends the value with which the bytes begin. */
  public void write(byte[] bytes, Buffer column, int slot) {
    decoder.write(new AvroCursor(bytes, 0, true, null), column, slot);
  }

  /** As {@link Input#get} gives it. */
  public @Nullable Object get(byte[] bytes) {
    return decoder.find(new AvroCursor(bytes, 0, false, null), List.of());
  }
}
