package io.winnow.lake.change;

import io.winnow.lake.store.PendingFile;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Files that take the place of others in a table. {@link TableSnapshot#commit} makes it.
 *
 * @param keepsRows whether the new files have all the rows of the old
 */
public record Change(List<Change.Replacement> replacements, boolean keepsRows) {
  /**
   * It is made whole or not at all.
   *
   * @param inputs the keys of the files that go
   * @param output uploaded, and not visible yet; null if nothing takes their place
   * @param rows those of the output
   */
  public record Replacement(List<String> inputs, @Nullable PendingFile output, long rows) {}
}
