package io.winnow.format;

import static io.winnow.format.Fixtures.columns;
import static io.winnow.format.Fixtures.datum;
import static io.winnow.format.Fixtures.duck;
import static io.winnow.format.Fixtures.plain;
import static io.winnow.format.Fixtures.read;
import static io.winnow.format.Fixtures.schema;
import static io.winnow.format.Fixtures.settings;
import static io.winnow.format.Fixtures.write;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.winnow.format.avro.AvroFiles;
import io.winnow.format.avro.AvroInput;
import io.winnow.format.avro.AvroPlan;
import io.winnow.format.file.ParquetFile;
import io.winnow.format.page.Bytes;
import io.winnow.format.read.PlainJson;
import io.winnow.format.schema.Widen;
import io.winnow.format.settings.WriterSettings;
import io.winnow.format.stitch.MergeInputs;
import io.winnow.format.write.SharedSchema;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.avro.Schema;
import org.apache.avro.SchemaBuilder;
import org.apache.avro.file.DataFileWriter;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.generic.GenericRecordBuilder;
import org.apache.avro.io.DecoderFactory;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class AvroTypesTest {
  @TempDir Path dir;

  private static Schema field(String type) {
    return schema("{'type':'record','name':'R','fields':[{'name':'v','type':" + type + "}]}");
  }

  private static String json(byte[] file) {
    return Documents.text(read(file)).replace('"', '\'');
  }

  private static byte[] writeBytes(WriterSettings settings, Schema schema, int... bytes) {
    byte[] record = new byte[bytes.length];
    for (int i = 0; i < bytes.length; i++) record[i] = (byte) bytes[i];
    return write(
        settings,
        SharedSchema.local(),
        List.of(new AvroInput(new AvroPlan(schema, settings), record, 0)));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
      {'type':'int','logicalType':'date'} | 20000 | DATE 2024-10-04 | '2024-10-04'
      {'type':'int','logicalType':'time-millis'} | 1001 | TIME WITH TIME ZONE 00:00:01.001+00 | '00:00:01.001'
      {'type':'long','logicalType':'time-micros'} | 1000001 | TIME WITH TIME ZONE 00:00:01.000001+00 | '00:00:01.000001'
      {'type':'long','logicalType':'timestamp-millis'} | -1 | TIMESTAMP WITH TIME ZONE 1969-12-31 23:59:59.999+00 | '1969-12-31T23:59:59.999Z'
      {'type':'long','logicalType':'timestamp-micros'} | 1 | TIMESTAMP WITH TIME ZONE 1970-01-01 00:00:00.000001+00 | '1970-01-01T00:00:00.000001Z'
      {'type':'long','logicalType':'timestamp-nanos'} | 1001 | TIMESTAMP WITH TIME ZONE 1970-01-01 00:00:00.000001+00 | '1970-01-01T00:00:00.000001001Z'
      {'type':'long','logicalType':'local-timestamp-millis'} | 1 | TIMESTAMP 1970-01-01 00:00:00.001 | '1970-01-01T00:00:00.001'
      {'type':'long','logicalType':'local-timestamp-nanos'} | 1 | TIMESTAMP_NS 1970-01-01 00:00:00.000000001 | '1970-01-01T00:00:00.000000001'
      {'type':'bytes','logicalType':'decimal','precision':5,'scale':2} | 'ÿ8' | DECIMAL(5,2) -2.00 | -2.00
      {'type':'fixed','name':'D','size':2,'logicalType':'decimal','precision':4,'scale':1} | '!!' | DECIMAL(4,1) 848.1 | 848.1
      {'type':'bytes','logicalType':'decimal','precision':60,'scale':1} | '!' | VARCHAR 3.3 | 3.3
      {'type':'fixed','name':'U','size':16,'logicalType':'uuid'} | 'aaaabbccddeeeeee' | UUID 61616161-6262-6363-6464-656565656565 | '61616161-6262-6363-6464-656565656565'
      {'type':'enum','name':'E','symbols':['A','B']} | 'B' | VARCHAR B | 'B'
      ['string','null','int'] | {'int':7} | STRUCT(string VARCHAR, 'int' INTEGER) {'string': NULL, 'int': 7} | 7
      {'type':'array','items':['int','null']} | [null,{'int':1}] | INTEGER[] [NULL, 1] | [null,1]
      {'type':'record','name':'N','fields':[]} | {} | STRUCT(_empty BOOLEAN) {'_empty': NULL} | {}
      ['string','null'],'default':'fallback' | null | | null
      """)
  void aTypeMeansTheSameInDuckDbAndComesBack(
      String type, String value, String inDuckDb, String back) throws IOException {
    Schema schema = field(type);
    byte[] file = write(settings(), schema, List.of(datum(schema, "{'v':" + value + "}")));
    assertThat(json(file)).isEqualTo("[{'v':" + back + "}]");
    assertThat(
            duck(
                "set timezone = 'UTC'",
                "select replace(typeof(v), '\"', '''') || ' ' || v::varchar from '"
                    + Files.write(dir.resolve("f.parquet"), file)
                    + "'"))
        .containsExactly(inDuckDb);
  }

  @Test
  void aValueThatIsNoRecordGetsAColumnAndComesBackBare() {
    byte[] file = write(settings(), schema("['null','string']"), Arrays.asList("a", null));
    assertThat(columns(file)).containsExactly("value");
    assertThat(json(file)).isEqualTo("['a',null]");
  }

  @Test
  void aRecursiveTypeLosesNothingUpToItsLimit() {
    Schema list =
        schema(
            "{'type':'record','name':'L','fields':[{'name':'n','type':'int'},{'name':'next','type':['null','L']}]}");
    assertThat(json(writeBytes(settings(), list, 2, 2, 4, 2, 6, 0)))
        .isEqualTo("[{'n':1,'next':{'n':2,'next':{'n':3,'next':null}}}]");
    assertThatThrownBy(
            () ->
                writeBytes(settings(), list, IntStream.generate(() -> 2).limit(100_000).toArray()))
        .hasMessageContaining("limit of 200 levels");
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 8, 71, 72, 73, 1032, 1033, 2500})
  void aRunOfNullsOfAnyLengthEndsAtItsValueOrAtARequiredZero(int run) {
    SchemaBuilder.FieldAssembler<Schema> fields = SchemaBuilder.record("Wide").fields();
    for (int i = 0; i < 3 * run + 2; i++)
      fields = i == 2 * run + 1 ? fields.requiredInt("zero") : fields.optionalInt("c" + i);
    Schema schema = fields.endRecord();
    int[] bytes = new int[3 * run + 3];
    bytes[run] = 2;
    bytes[run + 1] = 14;
    assertThat(
            json(writeBytes(settings(), schema, bytes))
                .replaceAll("'c\\d+':null,|,'c\\d+':null", ""))
        .isEqualTo("[{'c" + run + "':7,'zero':0}]");
    assertThatThrownBy(() -> writeBytes(settings(), schema, Arrays.copyOf(bytes, bytes.length - 1)))
        .hasMessageContaining("field c" + (3 * run + 1) + ": the record is truncated");
  }

  @Test
  void aDecimalKeepsItsColumnWhenTheFormatClassChangesButItsFilesAreNotMerged() {
    Schema schema = field("{'type':'bytes','logicalType':'decimal','precision':5,'scale':2}");
    ParquetFile own = Fixtures.open(writeBytes(settings(), schema, 2, 7));
    ParquetFile confluent =
        Fixtures.open(
            writeBytes(settings("format.class=" + WriterSettings.CONFLUENT_PARQUET), schema, 2, 7));
    assertThat(own.footer().schema.get(1).type_length).isEqualTo(4);
    assertThat(confluent.footer().schema.get(1).isSetType_length()).isFalse();
    assertThat(Widen.widen(confluent.type(), own.type()).fields()).hasSize(1);
    MergeInputs merge = new MergeInputs();
    assertThat(merge.add(confluent)).isEmpty();
    assertThat(merge.add(own)).contains("its decimals were stored under another format.class");
  }

  @Test
  void blocksWithNegativeCountsAreRead() {
    assertThat(
            json(
                writeBytes(
                    settings(), field("{'type':'array','items':'int'}"), 3, 4, 2, 4, 2, 6, 0)))
        .isEqualTo("[{'v':[1,2,3]}]");
    assertThat(
            json(
                writeBytes(settings(), field("{'type':'map','values':'int'}"), 1, 6, 2, 'k', 8, 0)))
        .isEqualTo("[{'v':{'k':4}}]");
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "k"})
  void ofDuplicateKeysTheLastWins(String pinned) {
    WriterSettings settings = settings("map.shredding.columns=v", "map.shredding.keys=" + pinned);
    Schema schema = field("{'type':'map','values':['null','int']}");
    assertThat(json(writeBytes(settings, schema, 4, 2, 'k', 2, 2, 2, 'k', 2, 4, 0)))
        .isEqualTo("[{'v':{'k':2}}]");
    assertThat(json(writeBytes(settings, schema, 4, 2, 'k', 2, 2, 2, 'k', 0, 0)))
        .isEqualTo("[{'v':{'k':null}}]");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
      'string' | 254 255 255 255 15 97 | field v: a length of 2147483647 is larger than the 1 bytes left
      'string' | 1 | field v: a length of -1 is negative
      'string' | 2 255 | field v: a string is not valid UTF-8
      'long' | 128 | field v: the record is truncated
      'long' | 2 2 | 1 bytes follow the end of the record
      ['null','int'] | 4 | field v: union branch 2 is not one of the schema's 2
      {'type':'array','items':'null'} | 254 255 255 255 255 255 1 0 | items is larger than the record can hold
      {'type':'bytes','logicalType':'decimal','precision':2} | 2 100 | more digits than its precision of 2
      """)
  void damageIsNamed(String type, String bytes, String message) {
    assertThatThrownBy(
            () ->
                writeBytes(
                    settings(),
                    field(type),
                    Stream.of(bytes.split(" ")).mapToInt(Integer::parseInt).toArray()))
        .isInstanceOf(BadRecordException.class)
        .hasMessageContaining(message);
  }

  @Test
  void aSchemaPastTheDepthLimitIsRefused() {
    assertThatThrownBy(
            () ->
                new AvroPlan(
                    field("{'type':'array','items':".repeat(70) + "'int'" + "}".repeat(70)),
                    settings()))
        .hasMessageContaining("limit of 64 levels");
  }

  private static final Schema TREE =
      schema(
          "{'type':'record','name':'Node','fields':[{'name':'x','type':'float'},{'name':'kids','type':['null',{'type':'map','values':['null',{'type':'array','items':['null','Node']}]}]}]}");

  private static Object tree(int depth) {
    return new GenericRecordBuilder(TREE)
        .set("x", depth % 2 == 0 ? Float.NaN : -0.1f)
        .set("kids", depth == 0 ? null : Map.of("k", List.of(tree(depth - 1))))
        .build();
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2000})
  void aRecursiveValueIsKeptUpToItsLimitWhereverTheFileIs(int sample) {
    WriterSettings settings = settings("map.shredding.sample.records=" + sample);
    List<Object> trees = List.of(tree(1), tree(180), tree(200));
    assertThat(Documents.text(read(write(settings, TREE, trees))))
        .isEqualTo(Documents.text(plain(TREE, trees)));
    assertThatThrownBy(() -> write(settings, TREE, List.of(tree(1), tree(201))))
        .isInstanceOf(BadRecordException.class)
        .hasMessageContaining("limit of 200 levels");
  }

  @Test
  void recursiveTextIsWhatAvroWrites() throws IOException {
    for (int seed = 0; seed < 40; seed++) {
      RandomAvro random = new RandomAvro(seed);
      Schema inner = random.record(2);
      Schema node = Schema.createRecord("Node", null, "a.b", false);
      node.setFields(
          List.of(
              new Schema.Field("v", inner),
              new Schema.Field("next", Schema.createUnion(Schema.create(Schema.Type.NULL), node))));
      Object value = random.values(inner, 1).get(0);
      Object next = new GenericRecordBuilder(node).set("v", value).set("next", null).build();
      List<Object> records =
          List.of(new GenericRecordBuilder(node).set("v", value).set("next", next).build());
      Path file = Files.write(dir.resolve("recursive.parquet"), write(settings(), node, records));
      String text = duck("select next from '" + file + "'").get(0);
      Object decoded =
          new GenericDatumReader<>(node).read(null, DecoderFactory.get().jsonDecoder(node, text));
      assertThat(PlainJson.of(node, decoded, true)).isEqualTo(PlainJson.of(node, next, true));
      assertThat(read(Files.readAllBytes(file))).isEqualTo(plain(node, records));
    }
  }

  @Test
  void valuesThatTakeNoBytesCountAgainstOneLimit() {
    Schema schema =
        schema(
            "{'type':'array','items':{'type':'record','name':'E','fields':[{'name':'a','type':'null'},{'name':'b','type':{'type':'fixed','name':'Z','size':0}}]}}");
    Bytes record = new Bytes(8);
    record.writeZigzag(400_000);
    record.write(0);
    assertThatThrownBy(new AvroInput(new AvroPlan(schema, settings()), record.copy(), 0)::check)
        .hasMessageContaining("limit of 1000000 values that take no bytes");
  }

  @Test
  void repeatedKeysAtEveryLevelOfNestedMapsCostNoMoreThanTheirBytes() {
    Schema schema = Schema.create(Schema.Type.BOOLEAN);
    byte[] value = {1};
    for (int level = 0; level < 60; level++) {
      schema = Schema.createMap(schema);
      Bytes map = new Bytes(0);
      map.write(new byte[] {6, 2, 'a'});
      map.write(value);
      map.write(new byte[] {2, 'b', 0, 2, 'b', 0, 0});
      value = map.copy();
    }
    // Each level would double the work, so this ends only if none does.
    assertThat(
            read(
                write(
                    settings(),
                    SharedSchema.local(),
                    List.of(new AvroInput(new AvroPlan(schema, settings()), value, 0)))))
        .hasSize(1);
  }

  @Test
  void aContainersRecordsEachHaveTheirOwnLimit() throws IOException {
    Schema schema = schema("{'type':'array','items':'null'}");
    Path file = dir.resolve("nulls.avro");
    try (DataFileWriter<Object> out =
        new DataFileWriter<>(new GenericDatumWriter<>()).create(schema, file.toFile())) {
      for (int i = 0; i < 3; i++) out.append(Collections.nCopies(999_999, null));
    }
    assertThat(AvroFiles.readAll(file).records()).hasSize(3);
  }
}
