package io.winnow.lake.simulation;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.winnow.format.Fixtures;
import io.winnow.format.schema.Sidecar;
import io.winnow.format.schema.Struct;
import io.winnow.format.settings.WriterSettings;
import io.winnow.format.shred.HotKeys;
import io.winnow.lake.Lander;
import io.winnow.lake.MemoryStore;
import io.winnow.lake.table.TableMetadata;
import java.lang.reflect.Method;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericRecordBuilder;
import org.apache.commons.lang3.StringUtils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class SimulationTest {
  private static final int SEEDS = Integer.getInteger("seeds", 3000);

  @Test
  void nothingIsLostDoubledOrVisibleBeforeItsCommit() {
    assertThat(
            IntStream.range(0, SEEDS).map(seed -> Simulation.run(seed, -1)).average().orElseThrow())
        .isGreaterThan(100);
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 2, 3})
  void aCrashAtAnyStoreCallIsSurvived(int seed) {
    int calls = Simulation.run(seed, -1);
    for (int call = 1; call <= calls; call++)
      assertThat(Simulation.run(seed, call)).isGreaterThanOrEqualTo(call);
  }

  static Stream<Mutant> mutants() {
    return Stream.of(
        new Mutant(
            "an entry is created conditionally",
            "store/NumberedLog",
            "byte[] bytes = text.getBytes(UTF_8);",
            "byte[] bytes = text.getBytes(UTF_8); store.delete(key(number));"),
        new Mutant(
            "a new owner writes a fence",
            "commit/CommitLog",
            "append( LogEntry.of(\"fence\",",
            "String.valueOf(LogEntry.of(\"fence\","),
        new Mutant(
            "a new owner completes the newest entry",
            "commit/CommitLog",
            "+ known); publish();",
            "+ known);"),
        new Mutant(
            "after 412 the nonce is compared",
            "store/NumberedLog",
            "&& !Arrays.equals(bytes, store.get(key(number)))",
            ""),
        new Mutant(
            "nothing is aborted while an entry is in doubt",
            "commit/CommitLog",
            "catch (FencedException e)",
            "catch (RuntimeException e)"),
        new Mutant(
            "the log is listed after a winning write",
            "store/NumberedLog",
            "if (numbers.stream().anyMatch(n -> n > number)) return false;",
            ""),
        new Mutant(
            "recovery lists again after it reads", "store/NumberedLog", "&& again == number", ""),
        new Mutant(
            "the newest entry is never pruned",
            "store/NumberedLog",
            "number - n > kept",
            "number - n >= kept"),
        new Mutant(
            "after 404 the object is looked up", "store/PendingFile", "|| existsIn(store)", ""),
        new Mutant(
            "a newer entry is looked for before failing",
            "commit/CommitLog",
            "if (log.last() > number) throw new FencedException(partition);",
            ""),
        new Mutant(
            "uploads are listed before the fence",
            "commit/CommitLog",
            "orphans.forEach(store::abort);",
            "orphans().forEach(store::abort);"),
        new Mutant(
            "uploads are aborted only after the fence",
            "commit/CommitLog",
            "+ known); publish();",
            "+ known); publish(); orphans.forEach(store::abort);"),
        new Mutant(
            "compaction takes only superseded files",
            "compact/Compactor",
            "if (newest.contains(",
            "if (newest.isEmpty() && newest.contains("),
        new Mutant(
            "compaction records its plan",
            "compact/Compactor",
            "!CompactionPlan.log(table, scope).append(number, plan.text(table))",
            "number < 0"),
        new Mutant(
            "a recorded plan is carried through",
            "compact/Compactor",
            "carryThrough(CompactionPlan.parse(table, scope, newest));",
            ""),
        new Mutant(
            "inputs go only after the output is seen",
            "compact/Compactor",
            "PendingFile output = plan.output();",
            "PendingFile output = plan.output(); plan.inputs().forEach(store::delete);"));
  }

  @ParameterizedTest
  @MethodSource("mutants")
  void theSimulationFailsWithoutTheRule(Mutant mutant, @TempDir Path folder) throws Exception {
    try (URLClassLoader loader = mutant.load(folder)) {
      Method run =
          loader.loadClass(Simulation.class.getName()).getMethod("run", int.class, int.class);
      assertThatThrownBy(
              () -> {
                for (int seed = 0; seed < SEEDS; seed++) run.invoke(null, seed, -1);
              })
          .cause()
          .isInstanceOf(AssertionError.class)
          .satisfies(
              failure ->
                  System.out.println(
                      "Unless "
                          + mutant
                          + ": "
                          + StringUtils.abbreviate(
                              StringUtils.normalizeSpace(failure.getMessage()), 160)));
    }
  }

  @Test
  void racingTasksAgreeOnNamesAndTheCopiesCatchUp() {
    WriterSettings settings =
        Fixtures.settings("map.shredding.columns=*", "map.shredding.max.keys.per.table=5");
    Schema schema =
        Fixtures.schema(
            "{'type':'record','name':'R','fields':[{'name':'m','type':{'type':'map','values':'int'}}]}");
    for (int seed = 0; seed < 150; seed++) {
      MemoryStore store = new MemoryStore(false);
      Scheduler scheduler = new Scheduler(seed, -1, store);
      Set<Sidecar> granted = new HashSet<>();
      // All these keys want the name m__a_b.
      for (String key : List.of("a-b", "a.b", "A_B", "a b")) {
        scheduler.add(
            0,
            own -> {
              TableMetadata metadata = new TableMetadata(Lander.table(own));
              for (String hot : List.of(key, key + "!")) {
                Struct file =
                    Fixtures.open(
                            Fixtures.write(
                                settings,
                                schema,
                                Collections.nCopies(
                                    3,
                                    new GenericRecordBuilder(schema)
                                        .set("m", Map.of(hot, 1))
                                        .build())))
                        .type();
                granted.addAll(
                    metadata
                        .update(
                            known -> known.withType(HotKeys.claim(known.type(), file, settings)))
                        .type()
                        .fields()
                        .get(0)
                        .sidecars());
              }
            });
      }
      scheduler.run();
      TableMetadata metadata = new TableMetadata(Lander.table(store));
      metadata.checkCopies();
      if (granted.isEmpty()) continue;
      List<Sidecar> all = metadata.load().type().fields().get(0).sidecars();
      assertThat(all)
          .containsAll(granted)
          .hasSizeLessThanOrEqualTo(5)
          .extracting(Sidecar::column)
          .doesNotHaveDuplicates();
      assertThat(Fixtures.columns(store.get("topics/events/_common_metadata")))
          .containsAll(all.stream().map(Sidecar::column).toList());
      assertThat(new String(store.get("topics/events/_winnow/views/spark.sql"), UTF_8))
          .contains(all.stream().map(Sidecar::column).toList());
    }
  }
}
