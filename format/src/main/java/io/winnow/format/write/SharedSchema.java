package io.winnow.format.write;

import io.winnow.format.layout.Pruning;
import io.winnow.format.page.Node;
import io.winnow.format.schema.Struct;
import io.winnow.format.shred.KeyHistory;
import java.util.Map;
import java.util.concurrent.Executor;
import java.util.function.UnaryOperator;

/** Where a file gets its column names, its inferred types and its hot keys: its table. */
public interface SharedSchema {
  /**
   * Applies a change that only adds, and returns the table's schema with it. May block. If another
   * writer changes the table first, the change is applied again, to the newer schema.
   */
  Struct update(UnaryOperator<Struct> change);

  /** Where a file that is being filled calls {@link #update}, so that it need not wait. */
  Executor background();

  KeyHistory keyHistory();

  /** One object for all files of the table, where that pays. */
  default SchemaMemo memo() {
    return new SchemaMemo();
  }

  /**
   * Whether the table probably has all the columns and hot keys that a new file needs. Never
   * blocks.
   */
  default boolean isSettled() {
    return false;
  }

  /**
   * What a finished file says of its table in its footer, once it has been {@link #identify
   * identified}.
   */
  default Map<String, String> footerEntries() {
    return Map.of();
  }

  /** Which empty columns the table lets a finished file leave out. May block. */
  default Pruning.Rule omission(Struct type, Node columns) {
    return Pruning::topLevel;
  }

  /** A finished file's columns with the table's field ids, if it has such. May block. */
  default Node identify(Struct type, Node columns) {
    return columns;
  }

  /** A table that lives in memory, for files on their own. */
  static SharedSchema local() {
    return new SharedSchema() {
      private final SchemaMemo memo = new SchemaMemo();
      private Struct table = Struct.EMPTY;

      @Override
      public SchemaMemo memo() {
        return memo;
      }

      @Override
      public Struct update(UnaryOperator<Struct> change) {
        table = change.apply(table);
        return table;
      }

      @Override
      public boolean isSettled() {
        return !table.fields().isEmpty();
      }

      @Override
      public Executor background() {
        return Runnable::run;
      }

      @Override
      public KeyHistory keyHistory() {
        return KeyHistory.EACH_FILE_ALONE;
      }
    };
  }
}
