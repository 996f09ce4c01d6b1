package io.winnow.connect.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import io.winnow.connect.FakeWorker;
import io.winnow.format.Fixtures;
import io.winnow.format.avro.AvroFiles;
import io.winnow.format.file.ParquetFile;
import io.winnow.format.layout.ForeignTypes;
import io.winnow.format.read.RecordReader;
import io.winnow.format.schema.Sidecar;
import io.winnow.format.schema.Struct;
import io.winnow.lake.Lander;
import io.winnow.lake.MemoryStore;
import io.winnow.lake.merge.CompactionSettings;
import io.winnow.lake.metadata.SchemaLog;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.table.FolderTable;
import io.winnow.lake.table.Table;
import io.winnow.lake.upkeep.compact.BackfillSidecars;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletionException;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.generic.GenericRecordBuilder;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.iceberg.exceptions.CommitStateUnknownException;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.connect.errors.ConnectException;
import org.apache.kafka.connect.sink.SinkRecord;

/**
 * Real tasks race on a topic whose keys drift, beside their compaction and a command that makes
 * sidecars complete. Whenever a sidecar is called complete, it must have its key's value in every
 * row.
 */
public final class CoverSimulation {
  private static final int RECORDS = 64;
  private static final Schema EVENT =
      Fixtures.schema(
          "{'type':'record','name':'R','fields':[{'name':'id','type':'long'},{'name':'m','type':{'type':'map','values':'long'}}]}");

  private final MemoryStore store = new MemoryStore(false);
  private final Scheduler scheduler;
  private final Random random;
  private final boolean iceberg;
  private final Map<TopicPartition, Long> group = new HashMap<>();
  private final boolean nested;
  private int learnedLater;

  private CoverSimulation(int seed, int crashAt) {
    scheduler = new Scheduler(seed, crashAt, store);
    random = scheduler.random;
    iceberg = seed % 4 == 3;
    nested = seed % 8 == 7;
    scheduler.favour("^(startUpload|create) .*(parquet|/log/|/commits/)");
  }

  /** Returns how often it has checked a complete sidecar that the table did not begin with. */
  public static int run(int seed, int crashAt) {
    try {
      return new CoverSimulation(seed, crashAt).play();
    } catch (AssertionError | RuntimeException e) {
      throw new AssertionError("seed " + seed + ": " + e.getMessage(), e);
    }
  }

  /** Each partition goes through the keys in an order of its own. */
  private static Map<String, Long> mapOf(long id) {
    long offset = id / 2;
    return Map.of("always", id, "k" + (offset / 16 + 2 * (id % 2)) % 4, -id);
  }

  private int play() {
    for (int i = 0; i < 3; i++) {
      int number = i;
      Scheduler.Program program = scheduler.new Program();
      program.spawn(i * random.nextInt(80), () -> task(program, number));
    }
    for (int i = 0; i < 3; i++)
      scheduler.command(
          60 + random.nextInt(400),
          own -> {
            try {
              if (new SchemaLog(Lander.table(own).path())
                      .load()
                      .schema()
                      .type()
                      .equals(Struct.EMPTY)
                  || (iceberg && opened(own) instanceof FolderTable)) return;
              new BackfillSidecars(
                      opened(own),
                      CompactionSettings.of(
                          Fixtures.config(
                              "parquet.codec=none",
                              "table.format=" + (iceberg ? "iceberg" : "folders"))),
                      file -> {})
                  .run();
            } catch (CommitStateUnknownException | NotFoundException e) {
              /* Its user would run it again. */
            }
            check();
          });
    scheduler.command(
        0,
        unused -> {
          for (int i = 0; i < 8; i++) {
            scheduler.sleep(random.nextInt(150));
            check();
          }
        });
    scheduler.run();
    check();
    return learnedLater;
  }

  private static Table opened(ObjectStore store) {
    return Lander.opened(store);
  }

  private void check() {
    List<Sidecar> complete =
        new SchemaLog(Lander.table(store).path())
            .load().schema().type().fields().stream()
                .flatMap(field -> field.sidecars().stream())
                .filter(Sidecar::isComplete)
                .toList();
    learnedLater += Math.max(0, complete.size() - 2);
    for (ObjectStore.Item item : opened(store).files()) {
      // Read as plain columns, as an engine does.
      ParquetFile file = Lander.table(store).path().read(item);
      new RecordReader(file.readAs(ForeignTypes.of(file.physical())))
          .forEachRemaining(
              row ->
                  complete.forEach(
                      sidecar ->
                          assertThat(valueOf(nested ? (GenericRecord) row.get("m") : row, sidecar))
                              .as("the complete m__%s of row %s", sidecar.key(), row.get("id"))
                              .isEqualTo(mapOf((Long) row.get("id")).get(sidecar.key()))));
    }
  }

  private static Object valueOf(GenericRecord holder, Sidecar sidecar) {
    return holder.hasField(sidecar.column()) ? holder.get(sidecar.column()) : null;
  }

  private void task(Scheduler.Program program, int number) {
    try (FakeWorker worker =
        new FakeWorker(
            program.store, settings -> new ScheduledThreads(scheduler, program), group)) {
      for (long id = 0; id < 2 * RECORDS; id++)
        worker.produce(
            new SinkRecord(
                "events",
                (int) (id % 2),
                null,
                null,
                null,
                AvroFiles.encode(
                    EVENT,
                    new GenericRecordBuilder(EVENT).set("id", id).set("m", mapOf(id)).build()),
                id / 2));
      worker.recordsPerPoll = 4 + random.nextInt(8);
      // Tasks differ in their settings, as they do while a config changes.
      worker.start(
          "value.schema=" + EVENT,
          "winnow.task.number=" + number,
          "parquet.codec=none",
          "flush.size=" + (8 + random.nextInt(12)),
          "compaction.enabled=true",
          "compaction.interval.ms=100",
          "compaction.max.bytes.per.second=" + Integer.MAX_VALUE,
          "table.format=" + (iceberg ? "iceberg" : "folders"),
          "iceberg.snapshots.kept=1000",
          "rotate.max.age.ms=600000",
          "map.shredding.columns=" + (number == 2 && random.nextBoolean() && !nested ? "" : "m"),
          "map.shredding.sample.records=8",
          "map.shredding.max.keys=2",
          "map.shredding.learn=on",
          "map.shredding.layout="
              + (nested ? "nested" : random.nextBoolean() ? "copy" : "sidecar"));
      for (int polls = 15 + random.nextInt(25); polls > 0 && !program.isDead(); polls--) {
        worker.clock.addAndGet(random.nextInt(3) == 0 ? 30_000 : 0);
        worker.poll();
        scheduler.sleep(1 + random.nextInt(25));
      }
    } catch (ConnectException | CompletionException e) {
      if (ExceptionUtils.indexOfType(e, CancellationException.class) < 0) throw e;
    }
  }
}
