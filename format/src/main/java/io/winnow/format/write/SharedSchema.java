package io.winnow.format.write;

import io.winnow.format.schema.Struct;
import io.winnow.format.settings.WriterSettings;
import io.winnow.format.shred.HotKeys;
import java.util.concurrent.CompletableFuture;

/** Where a file gets its column names and its hot keys: its table. */
public interface SharedSchema {
  /** Whether {@link #known} would answer at once. If not, this starts what makes it so. */
  default boolean isReady() {
    return true;
  }

  /** The table's schema as last seen. */
  Struct known();

  /** Makes the table's schema hold the file's, and returns the table's. May block. */
  Struct claim(Struct file);

  /** As {@link #claim}, without blocking the caller. */
  default CompletableFuture<Struct> claimLater(Struct file) {
    return CompletableFuture.completedFuture(claim(file));
  }

  /** How often a sample must have a key before it can become hot. */
  int minSightings();

  /** A table that lives in memory, for a file on its own. */
  static SharedSchema local(WriterSettings settings) {
    return new SharedSchema() {
      private Struct table = Struct.EMPTY;

      @Override
      public Struct known() {
        return table;
      }

      @Override
      public Struct claim(Struct file) {
        table = HotKeys.claim(table, file, settings);
        return table;
      }

      @Override
      public int minSightings() {
        return 2;
      }
    };
  }
}
