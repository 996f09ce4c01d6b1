package io.winnow.connect;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.winnow.format.Fixtures;
import io.winnow.format.avro.AvroFiles;
import io.winnow.lake.Lander;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.avro.Schema;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.expressions.Expressions;
import org.apache.parquet.avro.AvroParquetWriter;
import org.apache.parquet.hadoop.ParquetWriter;
import org.apache.parquet.io.LocalOutputFile;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class IcebergAdoptionTest extends IcebergCase {
  private static final Schema TIMED =
      Fixtures.schema(
          """
      {'type':'record','name':'R','fields':[{'name':'id','type':'long'},{'name':'at','type':{'type':'long','logicalType':'timestamp-millis'}},
       {'name':'grid','type':{'type':'array','items':{'type':'array','items':'int'}}},
       {'name':'items','type':{'type':'array','items':{'type':'record','name':'I','fields':[{'name':'n','type':'int'},{'name':'m','type':'int'}]}}}]}""");

  private static Object timed(long id) {
    return Fixtures.datum(
        TIMED,
        "{'id':%1$d,'at':%2$d,'grid':[[%1$d,1],[]],'items':[{'n':%1$d,'m':0}]}"
            .formatted(id, 1000 * id));
  }

  @Test
  void winnowsFilesStayWhereTheyAre() {
    String[] settings = {
      JSON,
      "flush.size=1",
      "columns.types=m:map",
      "map.shredding.columns=m",
      "map.shredding.keys=hot",
      "map.shredding.learn=frozen"
    };
    List<String> records =
        IntStream.range(0, 5)
            .mapToObj(i -> "{'id':%1$d,'m':{'hot':'h%1$d','cold':'c'}}".formatted(i))
            .toList();
    send(records.subList(0, 4).toArray(String[]::new));
    worker.start(settings).drain();
    worker.close();
    Lander.compact(table);
    List<String> before = table.files().stream().map(file -> store.url(file.key())).toList();
    worker
        .start(
            ArrayUtils.addAll(
                settings, ICEBERG, OFTEN, "iceberg.tables.default-partition-by=bucket(id, 2)"))
        .drain();
    worker.pollUntil(() -> store.head("topics/events/metadata/version-hint.text") != null);
    assertThat(dataFiles(iceberg())).extracting(DataFile::location).isEqualTo(before);
    send(records.get(4));
    worker.drain();
    assertThat(iceberg().spec().isPartitioned()).isTrue();
    assertThat(IcebergReader.column(iceberg(), "m__residual"))
        .hasSize(5)
        .allMatch(map -> ((Map<?, ?>) map).get("cold").equals("c"));
    assertThat(cat()).containsExactlyInAnyOrderElementsOf(parsed(records.toArray(String[]::new)));
    assertThat(verify().problems()).isEmpty();
    assertThat(verify().rows()).isEqualTo(5);
  }

  private void confluentWrote(long from, long to) throws IOException {
    Path file = folder.resolve(from + ".parquet");
    try (ParquetWriter<Object> writer =
        AvroParquetWriter.builder(new LocalOutputFile(file)).withSchema(TIMED).build()) {
      for (long id = from; id < to; id++) writer.write(timed(id));
    }
    store.put(
        "topics/events/partition=0/events+0+%010d.snappy.parquet".formatted(from),
        Files.readAllBytes(file));
  }

  @TempDir Path folder;

  @Test
  void confluentsFilesAreAdoptedAndTheirRecordsNotLandedAgain() throws IOException {
    confluentWrote(0, 3);
    confluentWrote(3, 5);
    for (int id = 0; id < 7; id++)
      worker.produce(record(0, id, AvroFiles.encode(TIMED, timed(id)), 0));
    worker.group.put(EVENTS, 3L);
    land(CONFLUENT, "value.schema=" + TIMED);
    List<Object> expected =
        Fixtures.plain(TIMED, LongStream.range(0, 7).mapToObj(IcebergAdoptionTest::timed).toList());
    for (int round = 0; round < 2; round++) {
      assertThat(IcebergReader.rows(iceberg())).containsExactlyInAnyOrderElementsOf(expected);
      assertThat(IcebergReader.rows(iceberg(), Expressions.equal("at", 4_000_000L)))
          .as("a filter on what were milliseconds")
          .hasSize(1);
      assertThat(Lander.ids(opened())).isEqualTo(Lander.upTo(7));
      assertThat(compact(() -> {}).merges()).hasSize(1 - round);
    }
  }

  @Test
  void aFileThatCameAfterTheAdoptionDoesNotStandForItsRecords() throws IOException {
    confluentWrote(0, 3);
    for (int id = 0; id < 4; id++)
      worker.produce(record(0, id, AvroFiles.encode(TIMED, timed(id)), 0));
    land(CONFLUENT, "value.schema=" + TIMED);
    confluentWrote(4, 6);
    for (int id = 4; id < 6; id++)
      worker.produce(record(0, id, AvroFiles.encode(TIMED, timed(id)), 0));
    land(CONFLUENT, "value.schema=" + TIMED);
    assertThat(Lander.ids(opened())).isEqualTo(Lander.upTo(6));
  }

  @Test
  void anUnfitFileIsNamedAndTheFolderStaysAFolder() {
    produce(0, 2);
    worker.start(BYTES).drain();
    store.put("topics/events/partition=0/broken.parquet", new byte[20]);
    assertThatThrownBy(() -> worker.start(ICEBERG, BYTES).pollUntil(() -> false))
        .hasMessageContaining(
            "cannot take over s3://memory/topics/events/partition=0/broken.parquet");
    store.delete("topics/events/partition=0/broken.parquet");
    produce(2, 4);
    worker.start(BYTES).drain();
    assertThat(Lander.ids(table)).isEqualTo(Lander.upTo(4));
  }
}
