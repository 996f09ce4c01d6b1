package io.winnow.lake.iceberg.fit;

import io.winnow.format.schema.Type;

/** How the values of one field become those of its column. */
interface Fitting {
  /** That of all values which {@link #apply} has returned. It may widen with each. */
  Type type();

  /** Throws BadRecordException if the column cannot hold the value. */
  Object apply(Object value);

  /** Values that are right as they come. */
  record Unchanged(Type type) implements Fitting {
    @Override
    public Object apply(Object value) {
      return value;
    }
  }
}
