package io.winnow.lake;

import io.winnow.format.Fixtures;
import io.winnow.format.file.RecordKeys;
import io.winnow.format.input.Row;
import io.winnow.format.page.Bytes;
import io.winnow.format.query.Filter;
import io.winnow.format.read.Selection;
import io.winnow.format.schema.Struct;
import io.winnow.format.settings.WriterSettings;
import io.winnow.format.shred.KeyHistory;
import io.winnow.format.write.FileWriter;
import io.winnow.format.write.SharedSchema;
import io.winnow.lake.commit.CommittedFile;
import io.winnow.lake.commit.Counts;
import io.winnow.lake.commit.PartitionLog;
import io.winnow.lake.commit.PartitionProgress;
import io.winnow.lake.merge.CompactionReport;
import io.winnow.lake.merge.CompactionSettings;
import io.winnow.lake.metadata.SchemaLog;
import io.winnow.lake.metadata.TablePath;
import io.winnow.lake.origin.FileName;
import io.winnow.lake.origin.Origin;
import io.winnow.lake.origin.Partition;
import io.winnow.lake.origin.Range;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.store.Upload;
import io.winnow.lake.table.Table;
import io.winnow.lake.table.TableOpener;
import io.winnow.lake.table.TableScan;
import io.winnow.lake.upkeep.compact.MergeSmallFiles;
import io.winnow.lake.views.EngineFiles;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executor;
import java.util.function.UnaryOperator;
import java.util.stream.LongStream;
import org.apache.avro.Schema;
import org.apache.avro.SchemaBuilder;
import org.apache.avro.generic.GenericRecordBuilder;

/**
 * Makes a table for tests of what reads one: it commits records to partition 0 of topics/events.
 */
public final class Lander {
  public static final Partition PARTITION = new Partition("events", 0);
  public static final Schema EVENT =
      SchemaBuilder.record("Event").fields().requiredLong("id").endRecord();
  public final PartitionLog log;
  private final Table table;
  private final WriterSettings settings;
  private final SchemaLog metadata;
  private final int keptEntries;
  private SharedSchema shared;

  public Lander(ObjectStore store, int keptEntries, WriterSettings settings) {
    this.keptEntries = keptEntries;
    this.settings = settings;
    table = table(store);
    metadata = new SchemaLog(table.path());
    log = new PartitionLog(store, "topics/", PARTITION);
    log.recover("sink", "", () -> store.uploads("topics/"));
  }

  public static Table table(ObjectStore store) {
    return TableOpener.folders(new TablePath(store, "topics/events/"));
  }

  /** From now on, files claim their names and keys in the table's metadata. */
  public Lander withMetadata() {
    shared =
        new SharedSchema() {
          @Override
          public Struct update(UnaryOperator<Struct> change) {
            return metadata
                .update(known -> known.withType(change.apply(known.type())))
                .schema()
                .type();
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
    return this;
  }

  public long next() {
    return Math.max(0, log.progress().nextOffset());
  }

  /** Commits the next offsets, one to each folder named, each with its offset as its id. */
  public void commitIds(String... folders) {
    Map<String, List<Object>> files = new LinkedHashMap<>();
    for (int i = 0; i < folders.length; i++)
      files
          .computeIfAbsent(folders[i], f -> new ArrayList<>())
          .add(new GenericRecordBuilder(EVENT).set("id", next() + i).build());
    commit(EVENT, files);
  }

  public void commit(Schema schema, Map<String, ? extends List<?>> byFolder) {
    PartitionProgress before = log.progress();
    long end = next() + byFolder.values().stream().mapToInt(List::size).sum();
    long now = System.currentTimeMillis();
    List<CommittedFile> files = new ArrayList<>();
    byFolder.forEach(
        (folder, records) -> {
          long first = next() + files.size();
          String name = FileName.format(PARTITION, first, "+", 10, before.suffix()) + ".parquet";
          Bytes out = new Bytes(0);
          FileWriter writer =
              new FileWriter(settings, shared == null ? SharedSchema.local() : shared, out);
          Fixtures.inputs(settings, schema, records).forEach(input -> writer.write(Row.of(input)));
          writer.finish(
              new RecordKeys(),
              Origin.entries(
                  List.of(
                      new Origin(
                          name,
                          records.size(),
                          new Origin.Commit(
                              "events",
                              0,
                              before.generation(),
                              before.lastDataCommitOffset(),
                              before.lastDataCommitTime(),
                              next(),
                              end,
                              now,
                              files.size(),
                              byFolder.size(),
                              first,
                              end - 1)))));
          if (shared != null)
            new EngineFiles(table.path(), metadata)
                .update(metadata.update(known -> known.withFolder(folder)));
          Upload upload = new Upload(table.store(), table.path().folder() + folder + "/" + name);
          upload.part(out.array(), out.size());
          Range range = new Range(first, end - 1);
          files.add(
              new CommittedFile(
                  "events",
                  folder,
                  upload.finish(),
                  List.of(),
                  new CommittedFile.Content(
                      records.size(), range, range, List.of(), List.of(), null),
                  null));
        });
    log.commit(
        before.advancedTo(end, null, List.of()).withDataCommit(now, false, ""),
        new Counts(end - next(), end - next(), end - next(), 0, 0),
        files);
    log.pruneBefore(log.number() - keptEntries);
  }

  /** The ids that Winnow's reader gives, sorted. */
  public static List<Long> ids(Table table) {
    List<Long> ids = new ArrayList<>();
    new TableScan(table, Selection.ALL, Filter.none())
        .forEachRemaining(record -> ids.add((Long) record.get("id")));
    return ids.stream().sorted().toList();
  }

  public static List<Long> upTo(long end) {
    return LongStream.range(0, end).boxed().toList();
  }

  public static CompactionReport compact(Table table, String... settings) {
    return new MergeSmallFiles(
            table, CompactionSettings.of(Fixtures.config(settings)), false, merged -> {})
        .run();
  }

  /** The table, of whichever kind it is. */
  public static Table opened(ObjectStore store) {
    return TableOpener.in(store, "topics/events/", TestCatalog.settingsFor(store));
  }
}
