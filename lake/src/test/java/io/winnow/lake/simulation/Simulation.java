package io.winnow.lake.simulation;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.winnow.format.Fixtures;
import io.winnow.format.settings.WriterSettings;
import io.winnow.lake.Lander;
import io.winnow.lake.MemoryStore;
import io.winnow.lake.commit.FencedException;
import io.winnow.lake.commit.FileName;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.store.StoreException;
import io.winnow.lake.table.Table;
import io.winnow.lake.verify.Verifier;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * One schedule of tasks, compactors, a reader and a verifier on one partition, with the real code
 * of each.
 */
public final class Simulation {
  private static final WriterSettings SETTINGS = Fixtures.settings("parquet.codec=none");
  private static final Pattern ENTRY =
      Pattern.compile("(.*/_winnow/(log|compaction)/.*/)\\d{20}\\.json");
  private final MemoryStore memory;
  private final ObjectStore store;
  private final Scheduler scheduler;
  private final Random random;
  // The text of every entry that was its log's highest when it landed.
  private final StringBuilder committed = new StringBuilder();
  private final Map<String, String> highest = new HashMap<>();
  private final List<String> violations = new ArrayList<>();
  private long reported;

  private Simulation(int seed, int crashAt) {
    memory = new MemoryStore(seed % 2 == 0);
    store = MemoryStore.intercept(memory, this::watch);
    scheduler = new Scheduler(seed, crashAt, store);
    random = scheduler.random;
  }

  /** Returns the number of store calls, or throws AssertionError. */
  public static int run(int seed, int crashAt) {
    try {
      return new Simulation(seed, crashAt).play();
    } catch (AssertionError | RuntimeException e) {
      throw new AssertionError("seed " + seed + ", crash at " + crashAt + ": " + e.getMessage(), e);
    }
  }

  private Object watch(String method, Object[] arguments, Supplier<Object> real) {
    Object result = real.get();
    if (method.equals("create") && result.equals(true)) {
      String key = (String) arguments[0];
      Matcher entry = ENTRY.matcher(key);
      if (entry.matches() && key.compareTo(highest.getOrDefault(entry.group(1), "")) > 0) {
        highest.put(entry.group(1), key);
        committed.append(new String((byte[]) arguments[1], UTF_8));
      }
    }
    if (method.equals("complete")
        && result.equals(true)
        && committed.indexOf(((ObjectStore.OpenUpload) arguments[0]).id()) < 0)
      violations.add("visible but not committed: " + arguments[0]);
    return result;
  }

  private int play() {
    for (int i = 0; i < 4; i++) scheduler.add(i * random.nextInt(30), this::task);
    for (int i = 0; i < 2; i++)
      scheduler.add(
          random.nextInt(150),
          own -> {
            for (int round = 0; round < 2; round++)
              Lander.compact(Lander.table(own), "parquet.codec=none", "compaction.mode=copy");
          });
    scheduler.add(
        random.nextInt(200),
        own -> {
          long least = reported;
          assertThat(Lander.ids(Lander.table(own)))
              .as("what a reader sees")
              .doesNotHaveDuplicates()
              .filteredOn(id -> id < least)
              .isEqualTo(Lander.upTo(least));
        });
    scheduler.add(
        random.nextInt(200),
        own ->
            assertThat(new Verifier(Lander.table(own), 0L).run().problems())
                .as("what verify says meanwhile")
                .isEmpty());
    scheduler.run();

    Lander last = new Lander(store, 0, SETTINGS);
    assertThat(last.next()).as("the log's offset").isGreaterThanOrEqualTo(reported);
    last.commitIds("a");
    Table table = Lander.table(store);
    Lander.compact(table, "compaction.min.files=1000");
    assertThat(violations).isEmpty();
    List<Object> listed =
        memory.list(table.folder()).stream()
            .filter(item -> item.key().endsWith(".parquet"))
            .flatMap(item -> Fixtures.read(memory.get(item.key())).stream())
            .<Object>map(record -> ((Map<?, ?>) record).get("id"))
            .toList();
    assertThat(listed)
        .as("what an engine sees")
        .containsExactlyInAnyOrderElementsOf(Lander.upTo(last.next()));
    assertThat(new Verifier(table, 0L).run().problems()).isEmpty();
    assertThat(memory.uploads(""))
        .as("uploads that tasks left")
        .allMatch(upload -> FileName.parse(upload.key()).compacted());
    return scheduler.calls;
  }

  /** Folders and file boundaries are random, as they are under a wall clock and memory pressure. */
  private void task(ObjectStore own) {
    for (int tenure = 0; tenure < 3; tenure++) {
      try {
        Lander lander = new Lander(own, 0, SETTINGS);
        for (int commits = random.nextInt(5); commits > 0; commits--) {
          lander.commitIds(
              random
                  .ints(1 + random.nextInt(2), 0, 2)
                  .mapToObj(folder -> "f" + folder)
                  .toArray(String[]::new));
          reported = Math.max(reported, lander.next());
          if (random.nextInt(4) == 0) lander.log.supersede();
        }
      } catch (FencedException | StoreException e) {
        if (!FencedException.explains(e)) throw e;
      }
    }
  }
}
