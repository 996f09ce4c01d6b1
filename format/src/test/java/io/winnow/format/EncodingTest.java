package io.winnow.format;

import static io.winnow.format.Fixtures.duck;
import static io.winnow.format.Fixtures.duckRows;
import static io.winnow.format.Fixtures.loose;
import static io.winnow.format.Fixtures.open;
import static io.winnow.format.Fixtures.plain;
import static io.winnow.format.Fixtures.read;
import static io.winnow.format.Fixtures.readWithParquetAvro;
import static io.winnow.format.Fixtures.realInput;
import static io.winnow.format.Fixtures.schema;
import static io.winnow.format.Fixtures.settings;
import static io.winnow.format.Fixtures.write;
import static io.winnow.format.Fixtures.writeWithParquetAvro;
import static org.assertj.core.api.Assertions.assertThat;

import com.github.luben.zstd.Zstd;
import io.airlift.compress.zstd.ZstdDecompressor;
import io.winnow.format.avro.AvroFiles;
import io.winnow.format.page.Bytes;
import io.winnow.format.page.Codec;
import io.winnow.format.stitch.MergeInputs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.UUID;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.generic.GenericRecordBuilder;
import org.apache.parquet.format.Statistics;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.hadoop.metadata.ColumnChunkMetaData;
import org.apache.parquet.io.LocalInputFile;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class EncodingTest {
  @TempDir Path dir;

  private Path file(String type, List<?> values, String... settings) throws IOException {
    return Files.write(
        dir.resolve("f.parquet"), write(settings(settings), schema("'" + type + "'"), values));
  }

  /** As parquet-java reads them, which drops statistics that it does not trust. */
  private static ColumnChunkMetaData chunk(Path file) throws IOException {
    try (ParquetFileReader reader = ParquetFileReader.open(new LocalInputFile(file))) {
      return reader.getRowGroups().get(0).getColumns().get(0);
    }
  }

  @Test
  void aNanLeavesNoBoundsSoNoFilterLosesIt() throws IOException {
    Path file = file("double", List.of(1.0, Double.NaN, 2.0));
    assertThat(chunk(file).getStatistics().hasNonNullValue()).isFalse();
    assertThat(duck("select count(*) from '" + file + "' where value > 5")).containsExactly("1");
  }

  @Test
  void boundsOfZeroCoverBothSigns() throws IOException {
    Statistics zero =
        open(Files.readAllBytes(file("float", List.of(0f))))
            .footer()
            .row_groups
            .get(0)
            .columns
            .get(0)
            .meta_data
            .statistics;
    assertThat(zero.getMin_value()).containsExactly(0, 0, 0, 0x80);
    assertThat(zero.getMax_value()).containsExactly(0, 0, 0, 0);
  }

  @Test
  void textSortsByUnsignedBytesAndLongBoundsStillBound() throws IOException {
    assertThat(
            chunk(file("string", List.of("zzzzzzzzz", "ézzzzzzzz", "azzzzzzzz")))
                .getStatistics()
                .toString())
        .contains("min: azzzzzzzz, max: ézzzzzzzz");
    String text = "a" + "é".repeat(5000);
    Path file = file("string", List.of(text, text + "x"));
    assertThat(chunk(file).getStatistics().minAsString()).isEqualTo("a" + "é".repeat(31));
    assertThat(chunk(file).getStatistics().maxAsString()).isEqualTo("a" + "é".repeat(30) + "ê");
    assertThat(duck("select count(*) from '" + file + "' where value = '" + text + "x'"))
        .containsExactly("1");
  }

  @Test
  void aColumnOfVariedTextDoesWithoutADictionaryUntilItRepeatsAgain() throws IOException {
    Schema schema =
        schema(
            "{'type':'record','name':'R','fields':[{'name':'varied','type':'string'},"
                + "{'name':'few','type':'string'},"
                + "{'name':'tags','type':{'type':'map','values':'string'}}]}");
    List<GenericData.Record> records =
        IntStream.range(0, 150_000)
            .mapToObj(
                i -> {
                  String text = "text of some length " + (i < 10_000 ? i : i % 7);
                  return new GenericRecordBuilder(schema)
                      .set("varied", text)
                      .set("few", "kind " + i % 5)
                      .set("tags", Map.of("hot", text))
                      .build();
                })
            .toList();
    Path file =
        Files.write(
            dir.resolve("f.parquet"),
            write(
                settings("parquet.row.group.bytes=1000000", "map.shredding.columns=tags"),
                schema,
                records));
    Function<String, String> dictionaries =
        column ->
            duck("select string_agg(if(encodings like '%DICT%', 'D', 'p'), '' order by row_group_id)"
                    + " from parquet_metadata('"
                    + file
                    + "') where path_in_schema = '"
                    + column
                    + "'")
                .get(0);
    assertThat(dictionaries.apply("varied")).matches("ppppD+");
    assertThat(dictionaries.apply("tags__hot")).matches("ppppD+");
    assertThat(dictionaries.apply("few")).matches("D{5,}");
    assertThat(read(Files.readAllBytes(file))).isEqualTo(plain(schema, records));
  }

  static Stream<Arguments> columnsOfEachKind() {
    Random random = new Random(1);
    return Stream.of(
        Arguments.of(
            "long",
            "DELTA_BINARY_PACKED",
            (IntFunction<Object>) i -> 1_700_000_000_000L + 10L * i + random.nextInt(10)),
        Arguments.of(
            "int",
            "RLE_DICTIONARY",
            (IntFunction<Object>) i -> i / 40 % 3 == 0 ? 200 : 100 * random.nextInt(6)),
        Arguments.of(
            "double", "BYTE_STREAM_SPLIT", (IntFunction<Object>) i -> 20 + random.nextGaussian()),
        Arguments.of(
            "string",
            "DELTA_BYTE_ARRAY",
            (IntFunction<Object>)
                i -> "/a/sorted/path/" + (1_000_000 + 37 * i + random.nextInt(37))),
        Arguments.of(
            "string",
            "RLE_DICTIONARY",
            (IntFunction<Object>)
                i ->
                    new UUID(0, new SplittableRandom(random.nextInt(9000)).nextLong()).toString()));
  }

  @ParameterizedTest
  @MethodSource("columnsOfEachKind")
  void theEncodingFollowsTheDataAndOthersReadIt(
      String type, String encoding, IntFunction<Object> value) throws IOException {
    List<Object> values = IntStream.range(0, 80_000).mapToObj(value).toList();
    Object expected = loose(values.stream().map(v -> Map.of("value", v)).toList());
    for (String choice : List.of("all", "auto", "conservative")) {
      Path file = file(type, values, "parquet.encodings=" + choice);
      if (choice.equals("all"))
        assertThat(chunk(file).getEncodings().toString()).contains(encoding);
      else
        assertThat(chunk(file).getEncodings())
            .allMatch(
                e ->
                    e.name()
                        .matches(
                            "RLE|PLAIN|"
                                + (choice.equals("auto") ? "RLE" : "PLAIN")
                                + "_DICTIONARY"));
      assertThat(loose(readWithParquetAvro(file)).equals(expected))
          .as("parquet-avro agrees")
          .isTrue();
      assertThat(loose(duckRows("'" + file + "'")).equals(expected)).as("DuckDB agrees").isTrue();
    }
  }

  @ParameterizedTest
  @CsvSource({
    "http-headers,,all,0.17",
    "http-headers,,auto,0.14",
    "debian-packages,,all,0.17",
    "debian-packages,,auto,0.12",
    "github-webhooks,pull_request,auto,0.35"
  })
  void realInputIsSmallerThanParquetAvroWritesIt(
      String name, String event, String encodings, double gain) throws IOException {
    AvroFiles.Content input = AvroFiles.readAll(realInput(name + ".avro"));
    List<GenericRecord> records =
        input.records().stream()
            .map(
                bytes -> (GenericRecord) AvroFiles.decode(input.schema(), input.schema(), bytes, 0))
            .filter(record -> event == null || record.get("event").toString().equals(event))
            .toList();
    long baseline =
        Files.size(
            writeWithParquetAvro(
                dir.resolve("baseline.parquet"), input.schema(), records, "codec=ZSTD"));
    byte[] file =
        write(
            settings("map.shredding.columns=*", "parquet.encodings=" + encodings),
            input.schema(),
            records);
    System.out.println(name + ": " + file.length + " bytes beside " + baseline);
    assertThat(1 - (double) file.length / baseline).isGreaterThan(gain);
    assertThat(read(file).equals(plain(input.schema(), records))).isTrue();
  }

  @Test
  void tinyPagesAreFramesThatTwoZstdDecodersRead() {
    try (Codec.Session session = new Codec.Session(Codec.ZSTD, 3)) {
      for (int size = 0; size < 300; size++) {
        byte[] page = new byte[size];
        new Random(size).nextBytes(page);
        Bytes in = new Bytes(0);
        in.write(page);
        Bytes frame = new Bytes(0);
        session.compress(in, frame);
        byte[] inJava = new byte[size];
        new ZstdDecompressor().decompress(frame.array(), 0, frame.size(), inJava, 0, size);
        assertThat(Zstd.decompress(frame.copy(), size)).isEqualTo(page).isEqualTo(inJava);
      }
    }
  }

  @Test
  void omitLeavesOutWholeTopLevelFieldsAndOmitNestedAlsoMembers() {
    Schema schema =
        Fixtures.schema(
            """
        {'type':'record','name':'R','fields':[{'name':'id','type':'long'},{'name':'empty','type':['null','string']},
        {'name':'u','type':['null',{'type':'record','name':'U','fields':[{'name':'a','type':'string'},{'name':'b','type':['null','long']},{'name':'c','type':['null','string']}]}]},
        {'name':'absent','type':['null','U']}]}""");
    List<Object> records =
        List.of(
            Fixtures.datum(
                schema,
                "{'id':1,'empty':null,'u':{'U':{'a':'x','b':null,'c':null}},'absent':null}"));
    byte[] file = write(settings(), schema, records);
    assertThat(Fixtures.columns(file)).containsExactly("id", "u.a", "u.b", "u.c");
    assertThat(read(file)).isEqualTo(plain(schema, records));
    byte[] nested = write(settings("empty.columns=omit-nested"), schema, records);
    assertThat(Fixtures.columns(nested)).containsExactly("id", "u.a");
    MergeInputs alone = new MergeInputs();
    alone.add(Fixtures.open(nested));
    assertThat(alone.lacksColumns()).as("it was asked for, so nothing mends it").isFalse();
  }

  @Test
  void onlyARowGroupWithSeveralPagesInAChunkHasPageIndexes() {
    org.apache.avro.Schema schema =
        Fixtures.schema(
            "{'type':'record','name':'R','fields':[{'name':'id','type':'long'},{'name':'flag','type':'boolean'}]}");
    List<Object> rows =
        IntStream.range(0, 100)
            .mapToObj(id -> Fixtures.datum(schema, "{'id':" + id + ",'flag':true}"))
            .toList();
    assertThat(
            Fixtures.open(Fixtures.write(Fixtures.settings(), schema, rows))
                .footer()
                .row_groups
                .get(0)
                .columns)
        .noneMatch(chunk -> chunk.isSetColumn_index_offset() || chunk.isSetOffset_index_offset())
        .allMatch(chunk -> chunk.meta_data.statistics.isSetMin_value());
    assertThat(
            Fixtures.open(Fixtures.write(Fixtures.settings("parquet.page.bytes=200"), schema, rows))
                .footer()
                .row_groups
                .get(0)
                .columns)
        .allMatch(chunk -> chunk.isSetColumn_index_offset() && chunk.isSetOffset_index_offset());
  }
}
