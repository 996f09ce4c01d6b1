package io.winnow.lake.iceberg.upsert;

import static java.util.Objects.requireNonNull;

import io.winnow.lake.commit.UnpublishedCommit;
import io.winnow.lake.origin.Partition;
import java.util.Map;
import java.util.function.Supplier;
import org.apache.iceberg.DataFile;

/**
 * The part of one commit that goes to one table with a key.
 *
 * @param files its data files, by their indexes in the commit
 * @param changeListKey the key of its {@link ChangeList}
 */
public record KeyedCommit(
    UnpublishedCommit whole,
    Map<Integer, Supplier<DataFile>> files,
    String changeListKey,
    long changes) {
  /**
   * Whether an operator has reset a partition's offsets since, in which case a change that cannot
   * be applied is skipped.
   */
  boolean offsetsWereReset(Partition partition) {
    return requireNonNull(whole.parts().get(partition)).isReset();
  }
}
