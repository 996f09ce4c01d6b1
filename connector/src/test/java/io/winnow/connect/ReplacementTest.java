package io.winnow.connect;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.winnow.format.Fixtures;
import io.winnow.format.retype.FieldChange;
import io.winnow.format.scalar.ColumnType;
import io.winnow.format.schema.Field;
import io.winnow.lake.iceberg.catalog.OtherEngine;
import io.winnow.lake.merge.CompactionSettings;
import io.winnow.lake.upkeep.retype.ReplaceColumns;
import io.winnow.lake.views.JoinedColumns;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Collectors;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.commons.lang3.StringUtils;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.util.SnapshotUtil;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A column gets the type that holds all its field's values, or the value is refused. */
class ReplacementTest extends IcebergCase {
  private static final String TOLERANT = "errors.tolerance=all";

  @TempDir Path dir;

  /** The kind is folders, iceberg, or upsert with a format version. */
  private void landAs(String kind, String... settings) {
    String[] own =
        kind.equals("folders")
            ? new String[] {JSON}
            : kind.equals("iceberg")
                ? new String[] {JSON, ICEBERG, OFTEN}
                : new String[] {
                  JSON,
                  ICEBERG,
                  OFTEN,
                  "table.mode=upsert",
                  "iceberg.tables.default-id-columns=id",
                  "iceberg.tables.auto-create-props.format-version=" + StringUtils.getDigits(kind)
                };
    landInFolders(ArrayUtils.addAll(own, settings));
  }

  /** What a reader that knows nothing of Winnow sees, as JSON with single quotes. */
  private List<String> seen(String kind) {
    if (!kind.equals("folders")) return seenByEngines();
    Path copy = dir.resolve(UUID.randomUUID().toString());
    onDisk(copy);
    return Fixtures.duck(
        "SELECT replace(to_json(t), '\"', '''') FROM read_parquet('"
            + copy
            + "/topics/events/*/*.parquet', hive_partitioning = false, union_by_name = true) t ORDER BY 1");
  }

  private Map<FieldChange, String> alter(String path, String type) {
    return new ReplaceColumns(
            opened(), CompactionSettings.of(Map.of()), bytes -> {}, progress -> {})
        .run(
            List.of(FieldChange.retype(List.of(path.split("\\.", -1)), ColumnType.parse(type))),
            ReplaceColumns.Limit.NONE);
  }

  @ParameterizedTest
  @ValueSource(strings = {"folders", "iceberg", "upsert 2", "upsert 3"})
  void numbersThatGainFractionsStayInOneColumn(String kind) {
    send("{'id':1,'amount':10,'o':{'n':[1]}}", "{'id':2,'amount':1,'o':{'n':[]}}");
    landAs(kind);
    send("{'id':3,'amount':10.5,'o':{'n':[2,0.5]}}");
    landAs(kind);
    assertThat(seen(kind))
        .containsExactly(
            "{'id':1,'amount':10.0,'o':{'n':[1.0]}}",
            "{'id':2,'amount':1.0,'o':{'n':[]}}",
            "{'id':3,'amount':10.5,'o':{'n':[2.0,0.5]}}");
    assertThat(verify().problems()).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(strings = {"upsert 2", "upsert 3"})
  void replacedRowsStayReplacedAndKeysAreStillFound(String kind) {
    send("{'id':1,'n':1}", "{'id':2,'n':2}", "{'id':3,'n':3}");
    landAs(kind, "compaction.enabled=false");
    send("{'id':1,'n':4}");
    landAs(kind, "compaction.enabled=false");
    send("{'id':2,'n':4.5,'p':10}", "{'id':4,'n':5,'p':10.5}");
    landAs(kind);
    assertThat(seenByEngines())
        .containsExactly(
            "{'id':1,'n':4.0,'p':null}",
            "{'id':2,'n':4.5,'p':10.0}",
            "{'id':3,'n':3.0,'p':null}",
            "{'id':4,'n':5.0,'p':10.5}");
  }

  @ParameterizedTest
  @ValueSource(strings = {"folders", "iceberg", "upsert 2"})
  void aValueOfAnotherKindIsABadRecord(String kind) {
    send("{'id':1,'zip':12345}");
    landAs(kind);
    send("{'id':2,'zip':'SW1A'}", "{'id':3,'zip':{'a':1}}", "{'id':4,'zip':54321}");
    landAs(kind, TOLERANT);
    assertThat(seen(kind)).containsExactly("{'id':1,'zip':12345}", "{'id':4,'zip':54321}");
    assertThat(worker.deadLetters)
        .hasSize(2)
        .allSatisfy(
            cause -> assertThat(cause).contains("field zip", "columns.types", "schema.conflicts"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"folders", "iceberg", "upsert 2"})
  void aSplitLeavesNoColumnWithThePlainNameUntilItIsJoined(String kind) {
    send("{'id':1,'zip':12345}");
    landAs(kind, SPLIT);
    send("{'id':2,'zip':'SW1A'}");
    landAs(kind, SPLIT);
    assertThat(seen(kind))
        .containsExactly(
            "{'id':1,'zip__long':12345,'zip__string':null}",
            "{'id':2,'zip__long':null,'zip__string':'SW1A'}");
    assertThat(cat())
        .containsExactlyInAnyOrderElementsOf(
            parsed("{'id':1,'zip':12345}", "{'id':2,'zip':'SW1A'}"));
    assertThat(JoinedColumns.of(opened().schema().type()).fields())
        .extracting(Field::column)
        .containsExactly("id", "zip");
    send("{'id':3,'zip':7}");
    landAs(kind, "columns.types=zip:string");
    assertThat(seen(kind))
        .containsExactly("{'id':1,'zip':'12345'}", "{'id':2,'zip':'SW1A'}", "{'id':3,'zip':'7'}");
  }

  @Test
  void aConfigOfConfluentsSinkSplits() {
    send("{'zip':12345}", "{'zip':'SW1A'}");
    landAs("folders", CONFLUENT, "flush.size=1");
    assertThat(cat()).hasSize(2);
  }

  @ParameterizedTest
  @ValueSource(strings = {"folders", "iceberg", "upsert 3"})
  void columnsTypesReplacesTheColumnsThatATableHas(String kind) {
    send("{'id':1,'amount':10,'ts':'2026-05-06 23:30:00+00'}");
    landAs(kind);
    send("{'id':2,'amount':3,'ts':'2026-05-06T23:30:01.000+0000'}");
    landAs(kind, "columns.types=amount:double,ts:timestamp");
    assertThat(cat())
        .map(String::valueOf)
        .containsExactlyInAnyOrder(
            "{id=1, amount=10.0, ts=2026-05-06T23:30:00Z}",
            "{id=2, amount=3.0, ts=2026-05-06T23:30:01Z}");
    assertThat(seen(kind))
        .hasSize(2)
        .allMatch(row -> row.matches(".*'amount':\\d+\\.0,'ts':'2026-05-0.*"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"folders", "iceberg"})
  void aTypeThatAnOldValueDoesNotFitStopsTheTaskAndChangesNothing(String kind) {
    send("{'id':1,'zip':'SW1A'}");
    landAs(kind);
    send("{'id':2,'zip':'7'}");
    assertThatThrownBy(() -> landAs(kind, TOLERANT, "columns.types=zip:long"))
        .hasMessageContaining("columns.types")
        .hasMessageContaining("cannot make \"zip\" a long");
    landAs(kind);
    assertThat(seen(kind)).containsExactly("{'id':1,'zip':'SW1A'}", "{'id':2,'zip':'7'}");
  }

  @ParameterizedTest
  @CsvSource({
    "folders,schema.rewrite.max.bytes=100",
    "iceberg,schema.rewrite.max.bytes=100",
    "iceberg,iceberg.upkeep=off"
  })
  void aRewriteThatATaskMayNotMakeIsLeftToTheCommand(String kind, String setting) {
    send("{'id':1,'n':1}");
    landAs(kind, setting);
    send("{'id':2,'n':1.5}");
    assertThatThrownBy(() -> landAs(kind, setting))
        .hasMessageContaining("offset 1: field n")
        .hasMessageContaining("winnow alter s3://memory/topics/events --type \"n=double\"");
    worker.close();
    assertThat(alter("n", "double")).isEmpty();
    landAs(kind, setting);
    assertThat(seen(kind)).containsExactly("{'id':1,'n':1.0}", "{'id':2,'n':1.5}");
  }

  @ParameterizedTest
  @ValueSource(strings = {"folders", "iceberg", "upsert 2"})
  void emptyListsAndObjectsLeaveNoColumnsOfTheirOwn(String kind) {
    send("{'id':1,'items':[],'o':{}}");
    landAs(kind);
    send("{'id':2,'items':[{'a':1}],'o':{'b':2}}");
    landAs(kind);
    assertThat(seen(kind))
        .containsExactly(
            "{'id':1,'items':[],'o':{'b':null}}", "{'id':2,'items':[{'a':1}],'o':{'b':2}}");
  }

  @ParameterizedTest
  @CsvSource({
    "folders,sidecar",
    "iceberg,nested",
    "iceberg,copy",
    "iceberg,sidecar",
    "upsert 2,nested"
  })
  void aMapsValuesAreReplacedInItsHotKeysToo(String kind, String layout) {
    String[] settings = {
      "map.shredding.columns=m",
      "map.shredding.keys=hot",
      "map.shredding.learn=frozen",
      "map.shredding.layout=" + layout
    };
    send("{'id':1,'m':{'hot':1,'cold':2}}");
    landAs(kind, settings);
    send("{'id':2,'m':{'hot':1.5}}");
    landAs(kind, settings);
    assertThat(cat())
        .containsExactlyInAnyOrderElementsOf(
            parsed("{'id':1,'m':{'hot':1.0,'cold':2.0}}", "{'id':2,'m':{'hot':1.5}}"));
    assertThat(seen(kind))
        .satisfiesExactly(
            first -> assertThat(first).contains("hot':1.0", "'cold':2.0"),
            second -> assertThat(second).contains("hot':1.5"));
    assertThat(verify().problems()).isEmpty();
  }

  @Test
  void anEnginesFilesAreRewrittenAndItsDeletesKept() {
    create(
        columns(
            "{'id':1,'name':'id','required':true,'type':'long'},{'id':2,'name':'n','required':false,'type':'int'}"),
        PartitionSpec.unpartitioned());
    DataFile file =
        OtherEngine.insert(iceberg(), List.of(Map.of("id", 1L, "n", 1), Map.of("id", 2L, "n", 2)));
    OtherEngine.deleteFirstRow(iceberg(), file.location(), PartitionSpec.unpartitioned(), null);
    long before = iceberg().currentSnapshot().snapshotId();
    send("{'id':3,'n':0.5}");
    land(JSON, "iceberg.upkeep=on");
    assertThat(seenByEngines()).containsExactly("{'id':2,'n':2.0}", "{'id':3,'n':0.5}");
    assertThat(
            IcebergGenerics.read(iceberg())
                .useSnapshot(before)
                .project(SnapshotUtil.schemaFor(iceberg(), before))
                .build())
        .extracting(row -> row.getField("n"))
        .containsExactly(2);
  }

  @ParameterizedTest
  @ValueSource(strings = {"iceberg", "upsert 2"})
  void filesThatARollbackBringsBackGetTheNewColumn(String kind) {
    send("{'id':1,'n':1,'l':[]}");
    landAs(kind);
    long before = iceberg().currentSnapshot().snapshotId();
    send("{'id':2,'n':1.5,'l':[1]}");
    landAs(kind);
    assertThat(alter("n", "string")).isEmpty();
    OtherEngine.rollBack(iceberg(), before);
    assertThat(verify().problems()).anyMatch(problem -> problem.startsWith("misread"));
    // No round of compaction comes within this test.
    worker.start(
        JSON,
        ICEBERG,
        OFTEN,
        "compaction.interval.ms=" + Integer.MAX_VALUE,
        "table.mode=" + (kind.equals("iceberg") ? "append" : "upsert"));
    // The value was a double between the two replacements, so its text has a fraction.
    worker.pollUntil(
        () ->
            worker.clock.addAndGet(1000) > 0
                && seenByEngines().equals(List.of("{'id':1,'n':'1.0','l':[]}")));
    assertThat(verify().problems()).noneMatch(problem -> problem.startsWith("misread"));
  }

  @Test
  void aFileThatAnEngineBeganBeforeAReplacementIsMendedByTheCommand() {
    send("{'id':1,'n':1}");
    land(JSON);
    DataFile late = OtherEngine.insert(iceberg(), List.of(Map.of("id", 2L, "n", 2L)));
    iceberg().newDelete().deleteFile(late).commit();
    assertThat(alter("n", "double")).isEmpty();
    iceberg().newAppend().appendFile(late).commit();
    new ReplaceColumns(opened(), CompactionSettings.of(Map.of()), bytes -> {}, progress -> {})
        .cleanUp();
    assertThat(seenByEngines()).containsExactly("{'id':1,'n':1.0}", "{'id':2,'n':2.0}");
  }

  @Test
  void aColumnThatTheTableIsPartitionedOrKeyedByStays() {
    send("{'id':1,'p':1}");
    landAs("upsert 2", "iceberg.tables.default-partition-by=p");
    assertThat(alter("p", "string").values())
        .containsExactly("the table is or was partitioned by it");
    assertThat(alter("id", "string").values()).containsExactly("it is in the table's key");
  }

  @ParameterizedTest
  @ValueSource(strings = {"folders", "iceberg"})
  void aSplitOfAnEarlierReleaseIsJoinedThoughNoRecordComes(String kind) {
    restore("format-3-split-" + kind);
    worker.create(EVENTS);
    worker.start("table.format=" + kind, JSON, OFTEN);
    worker.pollUntil(
        () -> worker.metric("ColumnsReplaced").equals(kind.equals("folders") ? 4L : 3L));
    assertThat(seen(kind))
        .map(row -> parsed(row).get(0))
        .containsExactlyInAnyOrderElementsOf(
            parsed(
                "{'amount':10.0,'items':[],'o':{'n':null},'zip__long':12345,'zip__string':null}",
                "{'amount':10.5,'items':['a'],'o':{'n':1},'zip__long':null,'zip__string':'SW1A'}"));
    assertThat(verify().problems()).isEmpty();
  }

  @Test
  void theValuesOfADroppedColumnAreNotStored() {
    send("{'id':1,'secret':'first','o':{'n':1,'pin':1}}");
    land(JSON);
    iceberg().updateSchema().deleteColumn("secret").deleteColumn("o.pin").commit();
    Set<String> before =
        dataFiles(iceberg()).stream().map(DataFile::location).collect(Collectors.toSet());
    send("{'id':2,'secret':'second','o':{'n':2,'pin':2}}", "{'id':3,'secret':{'of':'any kind'}}");
    land(JSON);
    assertThat(dataFiles(iceberg()))
        .filteredOn(file -> !before.contains(file.location()))
        .singleElement()
        .satisfies(
            file -> assertThat(Fixtures.columns(bytesOf(file))).containsExactly("id", "o.n"));
    assertThat(opened().unstoredFields()).containsExactly("secret", "o.pin");
    assertThat(seenByEngines()).hasSize(3);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void everNewKeysMeetTheSameLimitsInEveryTable(boolean isAnEngines) {
    if (isAnEngines)
      create(
          columns(
              "{'id':1,'name':'id','required':false,'type':'long'},{'id':2,'name':'o','required':false,'type':{'type':'struct','fields':[{'id':3,'name':'n','required':false,'type':'long'}]}}"),
          PartitionSpec.unpartitioned());
    for (int id = 0; id < 300; id++)
      send("{'id':%d,'o':{'n':1,'k%<d':1},'top%<d':1}".formatted(id));
    landAs(isAnEngines ? "iceberg" : "upsert 2", "schema.max.inferred.fields=20", "flush.size=10");
    assertThat(iceberg().schema().idToName()).hasSizeLessThan(35);
    assertThat(cat().stream().map(Fixtures::loose))
        .hasSize(300)
        .contains(Fixtures.loose(parsed("{'id':299,'o':{'n':1,'k299':1},'top299':1}").get(0)));
  }

  @Test
  void anObjectStaysAnObjectWhenItsOnlyColumnIsReplaced() {
    send("{'id':1,'o':{'l':[]}}");
    land(JSON);
    send("{'id':2,'o':{'l':null}}");
    land(JSON);
    send("{'id':3,'o':{'l':[{}]}}");
    land(JSON);
    send("{'id':4,'o':{'l':[{'a':1}]}}");
    land(JSON);
    assertThat(seenByEngines())
        .containsExactly(
            "{'id':1,'o':{'l':[]}}",
            "{'id':2,'o':{'l':null}}",
            "{'id':3,'o':{'l':[{'a':null}]}}",
            "{'id':4,'o':{'l':[{'a':1}]}}");
  }
}
