package io.winnow.format.avro;

import io.winnow.format.column.GroupBuffer;
import io.winnow.format.input.Input;
import io.winnow.format.settings.WriterSettings;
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
  public void check() {
    AvroCursor in = new AvroCursor(bytes, from, true, null);
    plan.root().skip(in);
    in.expectEnd();
  }

  @Override
  public void sample(Map<String, KeySketch> sketches, WriterSettings settings) {
    if (plan.shreds()) plan.root().skip(new AvroCursor(bytes, from, false, sketches));
  }

  @Override
  public @Nullable Object get(List<String> path) {
    return plan.root().find(new AvroCursor(bytes, from, false, null), path);
  }

  public void write(GroupBuffer root, int row) {
    AvroCursor in = new AvroCursor(bytes, from, true, null);
    plan.root().writeFields(in, root, row);
    in.expectEnd();
  }
}
