package io.winnow.connect;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.github.luben.zstd.Zstd;
import io.winnow.format.Documents;
import io.winnow.format.Fixtures;
import io.winnow.format.file.ParquetFile;
import io.winnow.format.file.RecordKeys;
import io.winnow.format.query.QueryParser;
import io.winnow.format.read.Selection;
import io.winnow.lake.Lander;
import io.winnow.lake.MemoryStore;
import io.winnow.lake.change.RemovalReport;
import io.winnow.lake.iceberg.catalog.IcebergCatalog;
import io.winnow.lake.iceberg.catalog.IcebergSettings;
import io.winnow.lake.iceberg.catalog.OtherEngine;
import io.winnow.lake.iceberg.catalog.TableName;
import io.winnow.lake.iceberg.upkeep.OrphanFiles;
import io.winnow.lake.iceberg.upkeep.SnapshotExpiry;
import io.winnow.lake.merge.CompactionReport;
import io.winnow.lake.merge.CompactionSettings;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.table.IcebergTable;
import io.winnow.lake.table.Table;
import io.winnow.lake.table.TableScan;
import io.winnow.lake.upkeep.remove.DeleteRows;
import io.winnow.lake.upkeep.remove.OlderRows;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CancellationException;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.avro.file.DataFileStream;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.commons.lang3.Strings;
import org.apache.commons.lang3.function.Failable;
import org.apache.iceberg.SnapshotRef;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableOperations;
import org.apache.kafka.connect.sink.SinkRecord;
import org.apache.parquet.format.ColumnChunk;
import org.apache.parquet.format.FileMetaData;
import org.apache.parquet.format.PageHeader;
import org.apache.parquet.format.RowGroup;
import org.apache.parquet.format.Util;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DeleteTest extends IcebergCase {
  private static final String SECRET = "zz-erase-me";

  private RemovalReport delete(String where, boolean dryRun) {
    RemovalReport removal = new RemovalReport(dryRun, line -> {});
    Table opened = opened();
    new DeleteRows(opened, QueryParser.filter(where), CompactionSettings.of(Map.of()), removal)
        .run();
    return removal;
  }

  /** The secret sorts last, so that it is in every bound. It is also its record's key. */
  private List<String> produceUsers(int from, int to) {
    List<String> kept = new ArrayList<>();
    for (int id = from; id < to; id++) {
      String user = id % 10 == 3 ? SECRET : "u" + id % 7;
      String json =
          "{\"id\":%d,\"name\":\"%s\",\"tags\":{\"user\":\"%2$s\",\"n%1$d\":\"x\"},\"items\":[{\"by\":\"%2$s\"},{\"by\":\"b\"}]}"
              .formatted(id, user);
      worker.produce(
          new SinkRecord(
              "events", id % 2, null, user.getBytes(UTF_8), null, json.getBytes(UTF_8), id / 2));
      if (!user.equals(SECRET)) kept.add(json);
    }
    return kept;
  }

  /** Every stored object as text, with its pages, blocks and footer entries decompressed. */
  private List<String> objectsWith(String text) {
    byte[] bytes = text.getBytes(UTF_8);
    String base64 = Base64.getEncoder().encodeToString(bytes).substring(0, 12);
    return store.list("").stream()
        .map(ObjectStore.Item::key)
        .filter(
            key ->
                Strings.CS.containsAny(
                    Failable.get(() -> opened(key)),
                    text,
                    base64,
                    HexFormat.of().withUpperCase().formatHex(bytes)))
        .toList();
  }

  private String opened(String key) throws IOException {
    byte[] bytes = store.get(key);
    StringBuilder all = new StringBuilder(new String(bytes, ISO_8859_1));
    if (key.endsWith(".avro"))
      try (DataFileStream<Object> manifest =
          new DataFileStream<>(new ByteArrayInputStream(bytes), new GenericDatumReader<>())) {
        manifest.forEach(all::append);
      }
    if (!key.contains(".parquet")) return all.toString();
    FileMetaData footer = Fixtures.open(bytes).footer();
    for (RowGroup group : footer.row_groups)
      for (ColumnChunk chunk : group.columns) {
        InputStream in =
            new ByteArrayInputStream(
                bytes,
                (int) ParquetFile.start(chunk.meta_data),
                (int) chunk.meta_data.total_compressed_size);
        while (in.available() > 0) {
          PageHeader page = Util.readPageHeader(in);
          all.append(
              new String(
                  Zstd.decompress(
                      in.readNBytes(page.compressed_page_size), page.uncompressed_page_size),
                  ISO_8859_1));
        }
      }
    footer.key_value_metadata.stream()
        .filter(entry -> entry.key.matches("winnow\\.(schema|origins)"))
        .forEach(entry -> all.append(Documents.decompress(key, entry.value)));
    return all.toString();
  }

  @ParameterizedTest
  @CsvSource({
    "folders, sidecar",
    "folders, copy",
    "folders, variant",
    "iceberg, copy",
    "iceberg, sidecar"
  })
  void noTraceIsLeftWhereverTheLayoutPutTheKey(String format, String layout) {
    String[] settings = {
      JSON,
      "table.format=" + format,
      OFTEN,
      "flush.size=10",
      "columns.types=tags:map",
      "record.key.bloom.filter=true",
      "parquet.bloom.filter.columns=name"
    };
    List<String> kept = produceUsers(0, 40);
    worker.start(settings).drain();
    kept.addAll(produceUsers(40, 80));
    worker
        .start(
            ArrayUtils.addAll(
                settings,
                "map.shredding.columns=tags",
                "map.shredding.keys=user",
                "map.shredding.layout=" + layout))
        .drain();
    worker.close();
    assertThat(objectsWith(SECRET))
        .anyMatch(key -> key.matches(".*/(log|commits)/.*"))
        .anyMatch(key -> key.endsWith(".parquet"));

    String where = "tags['user'] = '" + SECRET + "'";
    List<ObjectStore.Item> before = store.list("");
    assertThat(delete(where, true).rows()).isEqualTo(8);
    assertThat(store.list("")).isEqualTo(before);
    assertThat(delete(where, false).rows()).isEqualTo(8);

    if (format.equals("iceberg")) {
      assertThat(IcebergReader.rows(iceberg())).hasSize(72);
      assertThat(objectsWith(SECRET)).as("older snapshots").isNotEmpty();
      SnapshotExpiry.run(((IcebergTable) opened()).load(), "topics/events/", KEEP_ONE_SNAPSHOT);
    }
    assertThat(objectsWith(SECRET)).isEmpty();
    assertThat(cat()).containsExactlyInAnyOrderElementsOf(parsed(kept.toArray(String[]::new)));
    assertThat(verify().problems()).isEmpty();
    assertThat(verify().notes())
        .contains("topic events partition 1: 8 rows were deleted on purpose");
  }

  @Test
  void onlyTheRowGroupsThatHoldTheRowsAreEncodedAgain() {
    produce(0, 30);
    worker
        .start(BYTES, "flush.size=10", "parquet.codec=gzip", "record.key.bloom.filter=true")
        .drain();
    worker.close();
    Lander.compact(table, "compaction.mode=copy");
    delete("id = 12 or id >= 20", false);
    ParquetFile file = table.path().read(table.files().get(0));
    assertThat(file.footer().row_groups)
        .map(group -> group.num_rows + " " + group.columns.get(0).meta_data.codec)
        .containsExactly("10 GZIP", "9 ZSTD");

    produce(30, 32);
    worker.start(BYTES, "record.key.bloom.filter=true").drain();
    worker.close();
    Lander.compact(table);
    assertThat(RecordKeys.mayContain(table.path().read(table.files().get(0)), "k1".getBytes(UTF_8)))
        .as("a merge must not deny the keys that were forgotten")
        .isTrue();
    assertThat(verify().problems()).isEmpty();
  }

  @Test
  void aFileThatLosesAllItsRowsStillAccountsForItsOffsets() {
    produce(0, 6);
    worker.start(BYTES, "flush.size=2").drain();
    delete("id = 2 or id = 3", false);
    assertThat(Lander.ids(table)).containsExactly(0L, 1L, 4L, 5L);
    assertThat(verify().problems()).isEmpty();
  }

  @Test
  void aKeyWithoutAColumnIsFound() {
    send(
        "{'id':1,'a':1,'user':{'id':7}}",
        "{'id':2,'a':1,'user':{'id':8}}",
        "{'id':3,'a':1,'user':{'id':7}}");
    worker.start(JSON, "schema.max.inferred.fields=2").drain();
    assertThat(delete("user.id = 7", false).rows()).isEqualTo(2);
    assertThat(Lander.ids(table)).containsExactly(2L);
  }

  @Test
  void anEnginesDeletesStayInForce() {
    produce(0, 4);
    land(BYTES);
    OtherEngine.deleteFirstRow(
        iceberg(), dataFiles(iceberg()).get(0).location(), iceberg().spec(), null);
    delete("id = 2", false);
    assertThat(IcebergReader.column(iceberg(), "id")).containsExactly(1L, 3L);
  }

  @Test
  void aFileThatCannotBeErasedIsNamed() {
    produce(0, 2);
    worker.start(BYTES, "store.kafka.keys=true").drain();
    store.put("topics/events/partition=0/broken.parquet", new byte[20]);
    assertThat(delete("id = 1", false).skippedFiles().toString())
        .contains("broken.parquet", "a file of keys or headers");
    assertThatThrownBy(() -> delete("idd = 1", false))
        .hasMessageContaining("there is no field \"idd\"");
  }

  @Test
  void aReaderThatIsOvertakenFailsAndSkipsNothing() {
    produce(0, 20);
    worker.start(BYTES, "flush.size=10").drain();
    worker.close();
    Lander.compact(table, "compaction.mode=copy");
    TableScan scan = new TableScan(table, Selection.ALL, QueryParser.filter("id >= 0 and id != 9"));
    scan.next();
    delete("id = 0", false);
    assertThatThrownBy(() -> scan.forEachRemaining(record -> {}))
        .hasMessageContaining("were deleted while it was being read");
  }

  @Test
  void theFilesOfADeleteThatWasKilledLeaveNoTrace() {
    produceUsers(0, 20);
    land(JSON, "iceberg.upkeep=off");
    ObjectStore dying =
        MemoryStore.intercept(
            store,
            (method, arguments, real) -> {
              if (method.equals("delete")
                  || (method.equals("create")
                      && arguments[0].toString().endsWith(".metadata.json")))
                throw new CancellationException("killed");
              return real.get();
            });
    Table doomed = Lander.opened(dying);
    assertThatThrownBy(
            () ->
                new DeleteRows(
                        doomed,
                        QueryParser.filter("id = 1"),
                        CompactionSettings.of(Fixtures.config(ICEBERG)),
                        new RemovalReport(false, line -> {}))
                    .run())
        .hasMessageContaining("killed");
    assertThat(objectsWith(SECRET)).anyMatch(key -> key.contains("+c"));

    assertThat(delete("name = '" + SECRET + "'", false).rows()).isEqualTo(2);
    iceberg().expireSnapshots().expireOlderThan(Long.MAX_VALUE).commit();
    assertThat(objectsWith(SECRET)).isEmpty();
    assertThat(IcebergReader.rows(iceberg())).hasSize(18);
  }

  @Test
  void aMergeThatStallsWhileItsFileIsSweptIsNotCommitted() {
    for (int id = 0; id < 2; id++) {
      send("{'id':" + id + "}");
      land(JSON, "iceberg.upkeep=off");
    }
    AtomicBoolean merged = new AtomicBoolean();

    ObjectStore stalling =
        MemoryStore.intercept(
            store,
            (method, arguments, real) -> {
              if (method.equals("create")
                  && arguments[0].toString().endsWith(".metadata.json")
                  && !merged.getAndSet(true))
                assertThat(
                        new OrphanFiles(
                                new IcebergCatalog(new IcebergSettings(Map.of()), store),
                                new TableName("", "topics/events/"))
                            .sweep(Long.MAX_VALUE, file -> false))
                    .anyMatch(key -> key.contains("+c"));
              return real.get();
            });
    CompactionReport report = Lander.compact(Lander.opened(stalling));
    assertThat(merged).isTrue();
    assertThat(report.merges()).isEmpty();
    assertThat(IcebergReader.column(iceberg(), "id")).containsExactlyInAnyOrder(0L, 1L);
  }

  @Test
  void tagsAndBranchesThatKeepTheRowsAreNamed() {
    produceUsers(0, 20);
    land(JSON);
    long snapshot = iceberg().currentSnapshot().snapshotId();
    TableOperations engine = iceberg().operations();
    engine.commit(
        engine.current(),
        TableMetadata.buildFrom(engine.current())
            .setRef("audit", SnapshotRef.tagBuilder(snapshot).build())
            .setRef("trial", SnapshotRef.branchBuilder(snapshot).build())
            .build());
    assertThat(delete("name = '" + SECRET + "'", false).skippedFiles())
        .containsOnlyKeys("the tag \"audit\"", "the branch \"trial\"")
        .allSatisfy((place, reason) -> assertThat(reason).startsWith("it has 2 of the rows"));
  }

  @Test
  void aDeleteThatWouldMakeAnOlderEventCurrentIsFoundWithItsKey() {
    List<String> mails = List.of("old", "other", "new");
    for (int i = 0; i < 3; i++)
      worker.produce(
          new SinkRecord(
              "events",
              0,
              null,
              ("k" + i % 2).getBytes(UTF_8),
              null,
              "{\"op\":\"u\",\"source\":{\"lsn\":1},\"after\":{\"mail\":\"%s\"}}"
                  .formatted(mails.get(i))
                  .getBytes(UTF_8),
              i));
    landInFolders(JSON, "kafka.columns=key,offset", "key.format=string");
    assertThat(OlderRows.conditionFor(table, QueryParser.filter("after.mail = 'new'")))
        .contains("_kafka_key = 'k0'");
    for (String harmless :
        List.of("after.mail = 'old'", "after.mail = 'other'", "_kafka_key = 'k0'"))
      assertThat(OlderRows.conditionFor(table, QueryParser.filter(harmless))).isEmpty();
  }
}
