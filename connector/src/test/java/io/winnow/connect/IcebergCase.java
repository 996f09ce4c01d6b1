package io.winnow.connect;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.DeserializationFeature;
import io.winnow.format.Documents;
import io.winnow.format.Fixtures;
import io.winnow.format.avro.AvroFiles;
import io.winnow.format.query.Filter;
import io.winnow.format.read.Selection;
import io.winnow.lake.Lander;
import io.winnow.lake.MemoryStore;
import io.winnow.lake.iceberg.catalog.IcebergCatalog;
import io.winnow.lake.iceberg.catalog.IcebergSettings;
import io.winnow.lake.iceberg.catalog.NewTable;
import io.winnow.lake.iceberg.catalog.OtherEngine;
import io.winnow.lake.iceberg.catalog.StoreIO;
import io.winnow.lake.iceberg.catalog.TableName;
import io.winnow.lake.merge.CompactionReport;
import io.winnow.lake.merge.CompactionSettings;
import io.winnow.lake.store.Backoff;
import io.winnow.lake.store.LocalStore;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.table.Table;
import io.winnow.lake.table.TableScan;
import io.winnow.lake.upkeep.compact.MergeSmallFiles;
import io.winnow.lake.upkeep.verify.Verifier;
import io.winnow.lake.views.Engine;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.apache.commons.lang3.function.Failable;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SchemaParser;
import org.apache.iceberg.exceptions.ServiceUnavailableException;

/** What tests of Iceberg tables share. Records are JSON unless a test says otherwise. */
abstract class IcebergCase extends SinkCase {
  static final String ICEBERG = "table.format=iceberg";
  static final String JSON = "value.format=json";
  static final String OFTEN = "iceberg.control.commit.interval-ms=200";

  static final IcebergSettings KEEP_ONE_SNAPSHOT =
      new IcebergSettings(
          Fixtures.config("iceberg.snapshots.kept=1", "iceberg.snapshots.min.age.ms=0"));

  private long next;

  BaseTable iceberg() {
    return OtherEngine.table(store, "topics/events/");
  }

  /** Single quotes stand for double ones. */
  void send(String... json) {
    for (String value : json)
      worker.produce(record(0, next++, value.replace('\'', '"').getBytes(UTF_8), 0));
  }

  /** Sends records in Avro's JSON encoding as bytes, and returns the setting that reads them. */
  String sendAvro(String fields, String... json) {
    org.apache.avro.Schema schema =
        Fixtures.schema("{'type':'record','name':'R','fields':[" + fields + "]}");
    for (String value : json)
      worker.produce(record(0, next++, AvroFiles.encode(schema, Fixtures.datum(schema, value)), 0));
    return "value.schema=" + schema;
  }

  /** In Iceberg's JSON, with single quotes. */
  static Schema columns(String fields) {
    return SchemaParser.fromJson(
        ("{'type':'struct','fields':[" + fields + "]}").replace('\'', '"'));
  }

  /** What Iceberg's own reader gives, as JSON with single quotes, in the order of the text. */
  List<String> seenByEngines() {
    return IcebergReader.rows(iceberg()).stream()
        .map(row -> Documents.text(row).replace('"', '\''))
        .sorted()
        .toList();
  }

  /** Lands all that has been sent, with a task of its own. */
  void land(String... settings) {
    worker
        .start(Stream.concat(Stream.of(ICEBERG, OFTEN), Stream.of(settings)).toArray(String[]::new))
        .drain();
    worker.close();
  }

  Table opened() {
    return Lander.opened(store);
  }

  /** What Winnow's reader gives. */
  List<Object> cat() {
    return Fixtures.plain(new TableScan(opened(), Selection.ALL, Filter.none()));
  }

  Verifier.Report verify() {
    return new Verifier(opened(), 0L).run();
  }

  static List<Object> parsed(String... json) {
    return Stream.of(json)
        .map(
            text ->
                Failable.get(
                    () ->
                        Documents.JSON
                            .readerFor(Object.class)
                            .with(DeserializationFeature.USE_LONG_FOR_INTS)
                            .<Object>readValue(text.replace('\'', '"'))))
        .toList();
  }

  /** Makes the table as an engine would. */
  void create(Schema schema, PartitionSpec spec, String... properties) {
    new NewTable(
            new TableName("", "topics/events/"), table.url(), schema, Fixtures.config(properties))
        .createIn(new IcebergCatalog(new IcebergSettings(Map.of()), store), spec);
  }

  byte[] bytesOf(DataFile file) {
    return store.get(((StoreIO) iceberg().io()).key(file.location()));
  }

  static List<DataFile> dataFiles(BaseTable table) {
    return StreamSupport.stream(
            table.newScan().includeColumnStats().planFiles().spliterator(), false)
        .map(FileScanTask::file)
        .toList();
  }

  CompactionReport compact(Runnable meanwhile) {
    CompactionReport report = new CompactionReport(merged -> {});
    new MergeSmallFiles(
            opened(), CompactionSettings.of(Map.of()), false, report, bytes -> meanwhile.run())
        .merge(files -> files);
    return report;
  }

  /** Lets time pass in steps of a second, with a moment for the background jobs after each. */
  void passSeconds(int seconds) {
    for (int i = 0; i < seconds; i++) {
      worker.clock.addAndGet(1000);
      worker.poll();
      worker.commitOffsets();
      Backoff.sleep(5);
    }
  }

  /** Returns a view of the store in which no snapshot can be made or read while the flag is set. */
  ObjectStore withCatalogDownWhile(AtomicBoolean down) {
    return MemoryStore.intercept(
        store,
        (method, arguments, real) -> {
          if (down.get() && arguments[0].toString().startsWith("topics/events/metadata/"))
            throw new ServiceUnavailableException("down");
          return real.get();
        });
  }

  /** Fills the store with a table of the test resources. */
  void restore(String name) {
    LocalStore kept =
        new LocalStore(
            Path.of(System.getProperty("winnow.home"), "connector/src/test/resources", name));
    kept.list("", item -> store.put(item.key(), kept.get(item.key())));
  }

  /** Lands all that has been sent in a table of folders, with a task of its own. */
  void landInFolders(String... settings) {
    worker.start(settings).drain();
    worker.close();
  }

  /** A copy of the table of folders on local disk. */
  Table onDisk(Path folder) {
    LocalStore disk = new LocalStore(folder);
    disk.list("").forEach(item -> disk.delete(item.key()));
    store.list("", item -> disk.put(item.key(), store.get(item.key())));
    return Lander.table(disk);
  }

  /** The first column of a query in DuckDB, on the views of a copy. They are called t. */
  List<String> throughViews(Path folder, String query) {
    Table copy = onDisk(folder);
    return Fixtures.duck(copy.views(Engine.DUCKDB, "t"), query);
  }
}
