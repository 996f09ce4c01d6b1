package io.winnow.format.write;

import io.winnow.format.schema.Struct;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * What a table's last file worked out from schemas alone. That costs by declared columns, and the
 * next file mostly needs the same. Safe for several threads.
 */
public final class SchemaMemo {
  final Last<Optional<ColumnRequest.Grant>> grant = new Last<>();
  final Last<FileColumns.Named> names = new Last<>();

  static final class Last<T> {
    private record Result<T>(List<Struct> inputs, T value) {}

    private volatile @Nullable Result<T> last;

    /** The work is done unless its inputs are the very objects of the last call. */
    @SuppressWarnings("ReferenceEquality") // Comparing their content would cost what this saves.
    T of(Supplier<T> work, Struct... inputs) {
      Result<T> known = last;
      if (known != null
          && IntStream.range(0, inputs.length).allMatch(i -> inputs[i] == known.inputs.get(i)))
        return known.value;
      T value = work.get();
      last = new Result<>(List.of(inputs), value);
      return value;
    }
  }
}
