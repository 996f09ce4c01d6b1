package io.winnow.format.avro;

import io.winnow.format.column.GroupBuffer;
import io.winnow.format.infer.InferredColumns;
import io.winnow.format.input.Input;
import io.winnow.format.schema.Struct;
import io.winnow.format.shred.KeySketch;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** One datum in Avro's binary encoding: the bytes from {@code from} on, which must not change. */
public record AvroInput(AvroPlan plan, byte[] bytes, int from) implements Input {
  @Override
  public long retainedBytes() {
    return 96L + bytes.length;
  }

  @Override
  public Struct type() {
    return plan.type();
  }

  @Override
  public long check() {
    AvroCursor in = new AvroCursor(bytes, from, true, null);
    plan.root().skip(in);
    in.expectEnd();
    return in.expansion();
  }

  @Override
  public void sample(Map<String, KeySketch> sketches) {
    if (plan.shreds()) plan.root().skip(new AvroCursor(bytes, from, false, sketches));
  }

  @Override
  public @Nullable Object get(List<String> path) {
    return plan.root().find(new AvroCursor(bytes, from, false, null), path);
  }

  @Override
  public long write(GroupBuffer root, int row, InferredColumns inferred) {
    AvroCursor in = new AvroCursor(bytes, from, true, null);
    plan.root().writeFields(in, root, row);
    in.expectEnd();
    return in.expansion();
  }
}
