package io.winnow.format.input;

import io.winnow.format.settings.WriterSettings;
import io.winnow.format.shred.KeySketch;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A record, or some of its top-level fields, as it arrives. */
public interface Input {
  /** What {@link #get} returns for a path that the schema does not have. */
  Object NO_SUCH_FIELD = new Object();

  /** About how much heap this holds. */
  long retainedBytes();

  /** Throws BadRecordException if this cannot be written. */
  void check();

  /** Counts the keys of the maps that may be shredded, by dotted path. */
  void sample(Map<String, KeySketch> sketches, WriterSettings settings);

  /** The scalar at a path of field names and map keys, read without decoding what follows it. */
  @Nullable Object get(List<String> path);
}
