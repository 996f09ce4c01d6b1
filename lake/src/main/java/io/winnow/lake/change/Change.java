package io.winnow.lake.change;

import io.winnow.lake.store.PendingFile;
import java.util.List;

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
   * @param outputs uploaded, and not visible yet; none if nothing takes their place. Only a sort
   *     has several.
   * @param rows those of the outputs
   * @param isSorted whether they were put in the sort order that the snapshot has
   */
  public record Replacement(
      List<String> inputs, List<PendingFile> outputs, long rows, boolean isSorted) {}
}
