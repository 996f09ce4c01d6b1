package io.winnow.connect;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.winnow.format.Fixtures;
import io.winnow.format.layout.LayoutJson;
import io.winnow.format.schema.Types;
import io.winnow.lake.iceberg.catalog.OtherEngine;
import io.winnow.lake.merge.CompactionSettings;
import io.winnow.lake.metadata.SchemaLog;
import io.winnow.lake.upkeep.compact.CoverSidecars;
import io.winnow.lake.views.Stamp;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.commons.lang3.function.Failable;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.types.Types.NestedField;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CompleteSidecarsTest extends IcebergCase {
  private static final String[] SHREDDING = {
    JSON,
    "columns.types=m:map,n:map",
    "map.shredding.columns=*",
    "map.shredding.sample.records=10",
    "map.shredding.min.frequency=0.5"
  };

  private void sendTen(String json) {
    send(Collections.nCopies(10, json).toArray(String[]::new));
  }

  private void drain(String... more) {
    worker.start(ArrayUtils.addAll(SHREDDING, more)).drain();
    worker.close();
  }

  private List<String> states() {
    return LayoutJson.shredded(new SchemaLog(table.path()).load().schema().type()).stream()
        .flatMap(map -> Types.last(map).sidecars().stream())
        .map(sidecar -> sidecar.column() + " " + sidecar.state())
        .toList();
  }

  private CoverSidecars.Result cover(String... settings) {
    return new CoverSidecars(opened(), CompactionSettings.of(Fixtures.config(settings)), file -> {})
        .run();
  }

  @Test
  void aMapsFirstKeysAreCompleteAndLaterOnesOnceTheyAreCovered() {
    sendTen("{'m':{'a':1}}");
    send("{'m':{'b':2}}");
    sendTen("{'n':{'c':3}}");
    drain();
    sendTen("{'m':{'b':4}}");
    drain();
    assertThat(states()).containsExactly("m__a COMPLETE", "m__b PARTIAL", "n__c COMPLETE");
    assertThat(new String(store.get("topics/events/_winnow/views/trino.sql"), UTF_8))
        .contains("f.\"m__a\" AS \"m__a\"", "coalesce(f.\"m__b\"");
    List<Object> before = rows();
    assertThat(cover()).isEqualTo(new CoverSidecars.Result(3, Map.of()));
    assertThat(new String(store.get("topics/events/_winnow/views/trino.sql"), UTF_8))
        .contains("f.\"m__b\" AS \"m__b\"");
    assertThat(rows()).isEqualTo(before);
    assertThat(verify().problems()).isEmpty();
  }

  @Test
  void inAnIcebergTableASidecarGetsItsNameWhenItIsComplete() {
    sendTen("{'m':{'a':1}}");
    send("{'m':{'b':2}}");
    drain();
    sendTen("{'m':{'b':4}}");
    drain(ICEBERG, OFTEN);
    assertThat(iceberg().schema().columns())
        .extracting(NestedField::name)
        .containsExactly("m__residual", "m__a", "m__b__partial");
    cover(ICEBERG);
    assertThat(IcebergReader.column(iceberg(), "m__b"))
        .filteredOn(Objects::nonNull)
        .hasSize(11)
        .contains(2L);
    assertThat(IcebergReader.rows(iceberg(), Expressions.equal("m__b", 2L))).hasSize(1);
  }

  @Test
  void rowsThatAnEngineInsertsEndCompleteness() {
    sendTen("{'m':{'a':1}}");
    drain(ICEBERG, OFTEN);
    iceberg().newAppend().appendFile(engineCopyOf(dataFiles(iceberg()).get(0))).commit();
    sendTen("{'m':{'a':2},'n':{'b':3}}");
    drain(ICEBERG, OFTEN);
    assertThat(states()).containsExactly("m__a PARTIAL", "n__b PARTIAL");
    assertThat(iceberg().schema().columns())
        .extracting(NestedField::name)
        .containsExactly("m", "m__a__partial", "n", "n__b__partial");
    assertThat(IcebergReader.rows(iceberg())).hasSize(30);
  }

  @Test
  void anEnginesCompactionAndDeletesLeaveSidecarsComplete() {
    sendTen("{'m':{'a':1}}");
    drain(ICEBERG, OFTEN);
    DataFile file = dataFiles(iceberg()).get(0);
    DataFile copy = engineCopyOf(file);
    iceberg().newRewrite().deleteFile(file).addFile(copy).commit();
    OtherEngine.deleteFirstRow(iceberg(), copy.location(), iceberg().spec(), null);
    sendTen("{'m':{'a':2}}");
    drain(ICEBERG, OFTEN);
    assertThat(states()).containsExactly("m__a COMPLETE");
    assertThat(IcebergReader.column(iceberg(), "m__a")).hasSize(19).containsOnly(1L, 2L);
  }

  private DataFile engineCopyOf(DataFile file) {
    String key = "topics/events/data/engine.parquet";
    store.put(key, bytesOf(file));
    return DataFiles.builder(iceberg().spec()).copy(file).withPath(store.url(key)).build();
  }

  @Test
  void anotherSinksFileEndsCompleteness() {
    sendTen("{'m':{'a':1}}");
    drain();
    store.put(
        "topics/events/partition=0/events+0+0000000010.parquet",
        Failable.get(
            () ->
                Files.readAllBytes(
                    Fixtures.writeWithParquetAvro(
                        folder.resolve("f"), EVENT, List.of(event(1, "x"))))));
    sendTen("{'m':{'a':1}}");
    drain("takeover.check=true");
    assertThat(states()).containsExactly("m__a PARTIAL");
    assertThat(new String(store.get("topics/events/" + Stamp.KEY), UTF_8)).contains("revoked:1");
    assertThat(cover().partial()).containsOnlyKeys("m__a");
  }

  @TempDir Path folder;

  @Test
  void learningOnceOnlyProposesLaterKeys() {
    sendTen("{'m':{'a':1}}");
    drain("map.shredding.learn=once");
    sendTen("{'m':{'b':4}}");
    assertThat(logOf(() -> drain("map.shredding.learn=once")))
        .containsOnlyOnce("the key \"b\" of \"m\" is frequent");
    assertThat(states()).containsExactly("m__a COMPLETE");
  }
}
