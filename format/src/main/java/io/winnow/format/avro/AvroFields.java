package io.winnow.format.avro;

import io.winnow.format.input.Input;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The top-level fields of one record, found in one pass. For envelopes, of which several parts are
 * wanted.
 */
public final class AvroFields {
  private final AvroInput input;

  /** Where each field starts, and then where the record ends. */
  private final int[] starts;

  /** Throws BadRecordException if the record is damaged. */
  public AvroFields(AvroInput input) {
    this.input = input;
    AvroCursor in = new AvroCursor(input.bytes(), input.from(), false, null);
    starts = input.plan().root().starts(in);
    in.expectEnd();
  }

  private AvroCursor at(int field) {
    return new AvroCursor(input.bytes(), starts[field], false, null);
  }

  /** As {@link AvroInput#get}, but null for a path that the schema lacks. */
  public @Nullable Object get(List<String> path) {
    int field = input.plan().root().indexOf(path.get(0));
    Object found =
        field < 0
            ? null
            : input.plan().root().position(field).find(at(field), path.subList(1, path.size()));
    return Input.NO_SUCH_FIELD.equals(found) ? null : found;
  }

  /** A field that is a record of this plan, or null. */
  public @Nullable AvroInput record(String name, AvroPlan plan) {
    int field = input.plan().root().indexOf(name);
    if (field < 0) return null;
    AvroCursor in = at(field);
    return input.plan().root().position(field).present(in)
        ? new AvroInput(plan, Arrays.copyOfRange(input.bytes(), in.at, starts[field + 1]), 0)
        : null;
  }
}
