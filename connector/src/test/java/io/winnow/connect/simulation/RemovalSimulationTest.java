package io.winnow.connect.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import io.winnow.format.Slow;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class RemovalSimulationTest {
  @Test
  void nothingElseIsLostOrDoubledAndNothingDeletedComesBack() {
    Map<String, Long> counts =
        IntStream.range(0, Integer.getInteger("seeds", 80))
            .boxed()
            .flatMap(seed -> RemovalSimulation.run(seed, -1).stream())
            .collect(Collectors.groupingBy(kind -> kind, Collectors.counting()));
    System.out.println("Runs in which each kind of work had an effect: " + counts);
    assertThat(counts)
        .containsOnlyKeys("marker", "merge across partitions", "delete", "rewind", "expiry");
  }

  static Stream<Mutant> mutants() {
    return Stream.of(
        new Mutant(
            "a partition that is behind holds the watermark",
            "lake/upkeep/watermark/TopicEnds",
            "&& Math.max(progress.next(), range.begin) >= range.end",
            ""),
        new Mutant(
            "a plan's inputs are seen to exist",
            "lake/folders/PlanWriter",
            "anyMatch(key -> store.head(key) == null)) break;",
            "anyMatch(key -> false)) break;"),
        new Mutant(
                "a delete looks again after a merge",
                "lake/upkeep/remove/FolderEdits",
                "done.run(); else allHappened = false;",
                "done.run();")
            .from(520),
        new Mutant(
            "a rewind keeps tasks out",
            "lake/commit/CommitLog",
            "if (progress().rewinding() != null)",
            "if (progress().rewinding() != null && publishes && !publishes)"),
        new Mutant(
                "a rewind refuses to land deleted rows",
                "lake/upkeep/remove/Rewind",
                "piece.origin().deleted() > 0 ||",
                "")
            .from(80),
        new Mutant(
            "a rewind looks again after a merge",
            "lake/upkeep/remove/Rewind",
            "edits.finish() && sawAll",
            "edits.finish() || pass > 0"),
        new Mutant(
                "a rewind publishes what waits",
                "lake/upkeep/remove/Rewind",
                "new TableWriters(table).publish(logs.values());",
                "")
            .from(780),
        new Mutant(
            "expiry says what it removes",
            "lake/upkeep/remove/ExpireOldFiles",
            "&& log.save(with(known, expired.values()))",
            ""),
        new Mutant(
                "a file expires only with all its records",
                "lake/upkeep/remove/FileAges",
                "origin.times().max()",
                "origin.times().min()")
            .from(60));
  }

  @ParameterizedTest
  @MethodSource("mutants")
  @Slow
  void theSimulationFailsWithoutTheRule(Mutant mutant, @TempDir Path folder) throws Exception {
    mutant.expectFailure(RemovalSimulation.class, 1500, folder);
  }
}
