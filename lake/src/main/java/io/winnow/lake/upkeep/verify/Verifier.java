package io.winnow.lake.upkeep.verify;

import io.winnow.lake.commit.Partition;
import io.winnow.lake.table.Table;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** Checks that a table holds every commit once, from its footers and its commit logs. */
public final class Verifier {
  /** Notes are facts that need no action; problems are lost, doubled or damaged data. */
  public record Report(long files, long rows, List<String> notes, List<String> problems) {}

  private final Table table;
  private final @Nullable Long expiredBefore;

  /** Commits from before the given time may have expired. With none, only the oldest may. */
  public Verifier(Table table, @Nullable Long expiredBefore) {
    this.table = table;
    this.expiredBefore = expiredBefore;
  }

  public Report run() {
    Inventory inventory = new Inventory(table);
    Report report =
        new Report(inventory.files, inventory.rows, new ArrayList<>(), new ArrayList<>());
    inventory.unreadable.forEach(reason -> report.problems.add("damaged: " + reason));
    inventory.archived.forEach(
        key -> report.notes.add("archived, and not checked: " + table.store().url(key)));
    if (inventory.otherFiles > 0)
      report.notes.add(
          inventory.otherFiles
              + " files were not committed by a Winnow connector, and have no offsets to check");
    if (inventory.unpublishedFiles > 0)
      report.notes.add(
          inventory.unpublishedFiles
              + " more files are committed, and wait for the connector to publish them");
    Set<Partition> partitions = new TreeSet<>(inventory.pieces.keySet());
    partitions.addAll(inventory.logs.keySet());
    for (Partition partition : partitions)
      new PartitionCheck(table.path(), partition, inventory, expiredBefore, report).run();
    return report;
  }
}
