package io.winnow.connect.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import io.winnow.format.Slow;
import java.nio.file.Path;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class IcebergSimulationTest {
  private static final int SEEDS = Integer.getInteger("seeds", 60);

  @Test
  void nothingIsLostOrDoubledAndNoDeletedRowComesBack() {
    assertThat(
            IntStream.range(0, SEEDS)
                .map(seed -> IcebergSimulation.run(seed, -1))
                .average()
                .orElseThrow())
        .isGreaterThan(300);
  }

  static Stream<Mutant> mutants() {
    return Stream.of(
        new Mutant(
            "a commit behind the table's mark is not appended",
            "lake/iceberg/publish/Publisher",
            "if (commit.number() <= known.entry(commit.log())) continue;",
            ""),
        new Mutant(
            "the marks are set by the commit that appends",
            "lake/iceberg/publish/Publisher",
            "table.api(properties)",
            "table.api()"),
        new Mutant(
            "a log's newest entry is not published",
            "lake/iceberg/publish/Publisher",
            "entry.settled()",
            "entry.progress()"),
        new Mutant(
            "a receipt names only what is known to be published",
            "lake/iceberg/publish/Publisher",
            "failed.addAll(table.getValue());",
            ""),
        new Mutant(
            "a version is created conditionally",
            "lake/iceberg/catalog/BucketOperations",
            "boolean isOurs =",
            "store.delete(key); boolean isOurs ="),
        new Mutant(
            "a version that is not the newest does not count",
            "lake/iceberg/catalog/BucketOperations",
            "found == null || !isNewest",
            "found == null"),
        new Mutant(
            "entries stay until they are published",
            "connect/commit/CommitFollowers",
            "publishing != null && publishing.waits()",
            "false"),
        new Mutant(
            "Connect is given only offsets that are published",
            "connect/sink/PartitionWriter",
            "Math.min(consumed, visibleOffset())",
            "Math.min(consumed, durable)"),
        new Mutant(
            "a merge is dropped if its inputs got deletes meanwhile",
            "lake/iceberg/upkeep/IcebergCompactor",
            "file != null && file.deletes().isEmpty()",
            "file != null"),
        new Mutant(
            "a merged file stays while its commit is in doubt",
            "lake/iceberg/upkeep/IcebergCompactor",
            "Set<String> inTable = catalog.change(name, found -> found.map(table -> replace(table, all)).orElse(Set.of()));",
            "Set<String> inTable = Set.of(); try { inTable = catalog.change(name, found -> replace(found.get(), all)); } catch (RuntimeException e) { }"),
        new Mutant(
            "adoption ends the folder's merges",
            "lake/folders/FolderChanges",
            "new PlanWriter(table, PlanLog.TABLE, PlanWriter.Mark.NONE).end();",
            ""),
        new Mutant(
            "adoption fences the folder's logs",
            "lake/iceberg/write/Adoption",
            ".endFolders(connector)",
            ".read()"));
  }

  @ParameterizedTest
  @MethodSource("mutants")
  @Slow
  void theSimulationFailsWithoutTheRule(Mutant mutant, @TempDir Path folder) throws Exception {
    mutant.expectFailure(IcebergSimulation.class, 1000, folder);
  }
}
