package io.winnow.format;

import static io.winnow.format.Fixtures.columns;
import static io.winnow.format.Fixtures.datum;
import static io.winnow.format.Fixtures.duck;
import static io.winnow.format.Fixtures.inputs;
import static io.winnow.format.Fixtures.open;
import static io.winnow.format.Fixtures.read;
import static io.winnow.format.Fixtures.schema;
import static io.winnow.format.Fixtures.settings;
import static io.winnow.format.Fixtures.write;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.winnow.format.file.ParquetFile;
import io.winnow.format.file.RecordKeys;
import io.winnow.format.infer.TypeHints;
import io.winnow.format.input.Input;
import io.winnow.format.input.Row;
import io.winnow.format.json.JsonFormat;
import io.winnow.format.mask.Mask;
import io.winnow.format.schema.Sidecar;
import io.winnow.format.schema.Struct;
import io.winnow.format.settings.WriterSettings;
import io.winnow.format.shred.KeyHistory;
import io.winnow.format.shred.RecentKeys;
import io.winnow.format.write.FileWriter;
import io.winnow.format.write.SharedSchema;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.reflect.Proxy;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntFunction;
import java.util.function.IntPredicate;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.generic.GenericRecordBuilder;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class HotKeysTest {
  private static final Schema TAGGED =
      schema(
          "{'type':'record','name':'R','fields':[{'name':'m','type':['null',{'type':'map','values':['null','string']}]},{'name':'m__real','type':['null','int']}]}");
  @TempDir Path dir;

  private static List<GenericRecord> records(int count, IntFunction<Map<String, String>> map) {
    return IntStream.range(0, count)
        .<GenericRecord>mapToObj(
            i ->
                new GenericRecordBuilder(TAGGED)
                    .set("m", map.apply(i))
                    .set("m__real", null)
                    .build())
        .toList();
  }

  private static List<String> keys(SharedSchema table, WriterSettings settings, String... keys) {
    Map<String, String> map = Stream.of(keys).collect(Collectors.toMap(key -> key, key -> "v"));
    return open(write(settings, table, inputs(settings, TAGGED, records(10, i -> map))))
        .type()
        .fields()
        .get(0)
        .sidecars()
        .stream()
        .map(Sidecar::key)
        .toList();
  }

  @Test
  void nullEmptyAbsentAndNullValuedStayFourThings() throws IOException {
    List<Map<String, String>> maps =
        Arrays.asList(
            null,
            Map.of(),
            Map.of("other", "o"),
            Collections.singletonMap("Content-Type", null),
            Map.of("Content-Type", "text"));
    byte[] file =
        write(
            settings("map.shredding.columns=m", "map.shredding.keys=Content-Type"),
            TAGGED,
            records(5, maps::get));
    assertThat(
            duck("select t::varchar from '" + Files.write(dir.resolve("f.parquet"), file) + "' t"))
        .containsExactly(
            "{'m__residual': NULL, 'm__content_type': NULL}",
            "{'m__residual': {}, 'm__content_type': NULL}",
            "{'m__residual': {other=o}, 'm__content_type': NULL}",
            "{'m__residual': {Content-Type=NULL}, 'm__content_type': NULL}",
            "{'m__residual': {}, 'm__content_type': text}");
    assertThat(open(file).entries().get("winnow.layout"))
        .isEqualTo(
            "{'version':1,'maps':[{'path':['m'],'columns':['m__residual'],'layout':'sidecar','sidecars':[{'key':'Content-Type','column':'m__content_type'}]}]}"
                .replace('\'', '"'));
  }

  @Test
  void aNestedMapIsAStructOfItsHotKeys() throws IOException {
    List<Map<String, String>> maps =
        Arrays.asList(
            null,
            Map.of(),
            Map.of("other", "o"),
            Collections.singletonMap("a.b", null),
            null,
            Map.of("a.b", "text"));
    byte[] file =
        write(
            settings(
                "map.shredding.columns=m", "map.shredding.layout=nested", "map.shredding.keys=a.b"),
            TAGGED,
            records(6, maps::get));
    assertThat(
            duck(
                "select concat(m::varchar, '|', m['a.b']) from '"
                    + Files.write(dir.resolve("f.parquet"), file)
                    + "'"))
        .containsExactly(
            "|",
            "{'a.b': NULL, '__residual': {}}|",
            "{'a.b': NULL, '__residual': {other=o}}|",
            "{'a.b': NULL, '__residual': {a.b=NULL}}|",
            "|",
            "{'a.b': text, '__residual': {}}|text");
  }

  @Test
  void aKeyIsNoMemberIfItsNameWouldStandForAnother() {
    WriterSettings settings = settings("map.shredding.columns=m", "map.shredding.layout=nested");
    assertThat(
            keys(
                SharedSchema.local(),
                settings,
                "Host",
                "host",
                "__residual",
                "a__partial",
                "",
                "${x}",
                "Fine"))
        .containsExactly("Fine");
  }

  @Test
  void aLateKeySaysSoInItsName() {
    WriterSettings settings = settings("map.shredding.columns=m", "map.shredding.learn=on");
    SharedSchema table = SharedSchema.local();
    keys(table, settings, "partial");
    keys(table, settings, "zone", "Partial");
    assertThat(table.update(known -> known).fields().get(0).sidecars())
        .extracting(sidecar -> sidecar.column() + " " + sidecar.plainName())
        .containsExactlyInAnyOrder(
            "m__partial m__partial",
            "m__zone__partial m__zone",
            "m__partial_65bae968__partial m__partial_65bae968");
  }

  @Test
  void aTableKeepsTheLayoutThatItHas() {
    for (String first : List.of("sidecar", "nested", "copy", "variant", "plain"))
      for (String later : List.of("sidecar", "copy", "variant", "plain")) {
        SharedSchema table = SharedSchema.local();
        keys(table, settings("map.shredding.columns=m", "map.shredding.layout=" + first), "a");
        keys(table, settings("map.shredding.columns=m", "map.shredding.layout=" + later), "a");
        assertThat(table.update(known -> known).fields())
            .as(first + ", then " + later)
            .extracting(field -> EnumNames.of(field.layout()))
            .containsExactly(
                first.equals("plain") && !later.equals("plain") ? "copy" : first, "plain");
      }
  }

  @Test
  void namesAreLoweredOnRequest() {
    Schema mixed =
        schema(
            "{'type':'record','name':'R','fields':[{'name':'userId','type':'int'},{'name':'Tags','type':{'type':'map','values':'int'}}]}");
    List<Object> values =
        Collections.nCopies(3, datum(mixed, "{'userId':1,'Tags':{'User-Agent':2}}"));
    byte[] file =
        write(
            settings(
                "columns.case=lower", "map.shredding.columns=*", "map.shredding.layout=nested"),
            mixed,
            values);
    assertThat(columns(file))
        .containsExactly(
            "userid",
            "tags.user-agent",
            "tags.__residual.key_value.key",
            "tags.__residual.key_value.value");
    assertThat(read(file)).containsOnly(Map.of("userId", 1L, "Tags", Map.of("User-Agent", 2L)));
  }

  @Test
  void aNameThatIsEmptyLongOrTakenGetsTheKeysCrc32() {
    byte[] file =
        write(
            settings(
                "map.shredding.columns=m",
                "empty.columns=keep",
                "map.shredding.keys=a,A,real,ключ," + "k".repeat(49)),
            TAGGED,
            records(1, i -> Map.of()));
    assertThat(columns(file))
        .contains(
            "m__a",
            "m__a_d3d99e8b",
            "m__real_968cc955",
            "m__0caf961a",
            "m__" + "k".repeat(48) + "_c36e8b36",
            "m__real");
  }

  @Test
  void aMillionDistinctKeysGrowNeitherMemoryNorSchema() {
    WriterSettings settings =
        settings("map.shredding.columns=m", "parquet.row.group.bytes=1000000");
    FileWriter writer =
        new FileWriter(settings, SharedSchema.local(), OutputStream.nullOutputStream());
    long most = 0;
    for (Input input :
        inputs(
            settings,
            TAGGED,
            records(
                10_000,
                i ->
                    IntStream.range(0, 101)
                        .boxed()
                        .collect(
                            Collectors.toMap(k -> k == 100 ? "hot" : i + "-" + k, k -> "v"))))) {
      writer.write(Row.of(input));
      most = Math.max(most, writer.retainedBytes());
    }
    assertThat(most).isLessThan(4_000_000);
    assertThat(writer.finish(new RecordKeys(), Map.of()).type().fields().get(0).sidecars())
        .containsExactly(new Sidecar("hot", "m__hot"));
  }

  @Test
  void keysAreStickyFollowDriftAndStopAtTheTablesCap() {
    WriterSettings settings =
        settings(
            "map.shredding.columns=m",
            "map.shredding.learn=on",
            "map.shredding.max.keys=2",
            "map.shredding.max.keys.per.table=4");
    SharedSchema table = SharedSchema.local();
    assertThat(keys(table, settings, "aa", "b")).containsExactly("aa", "b");
    assertThat(keys(table, settings, "aa", "b", "longer")).containsExactly("aa", "b");
    assertThat(keys(table, settings("map.shredding.columns=m", "map.shredding.learn=frozen"), "c"))
        .containsExactly("aa", "b");
    assertThat(keys(table, settings, "cc", "d")).containsExactly("cc", "d");
    assertThat(keys(table, settings, "e", "f")).doesNotContain("e", "f");
  }

  @Test
  void anArrayOfPairsIsAMapWhenNamed() {
    Schema span =
        schema(
            "{'type':'record','name':'Span','fields':[{'name':'attributes','type':{'type':'array','items':{'type':'record','name':'KeyValue','fields':[{'name':'key','type':'string'},{'name':'value','type':{'type':'record','name':'AnyValue','fields':[{'name':'intValue','type':'long'}]}}]}}}]}");
    byte[] file =
        write(
            settings("map.shredding.columns=attributes"),
            span,
            Collections.nCopies(
                3, datum(span, "{'attributes':[{'key':'http.status','value':{'intValue':200}}]}")));
    assertThat(columns(file)).contains("attributes__http_status.intValue");
    assertThat(read(file))
        .containsOnly(Map.of("attributes", Map.of("http.status", Map.of("intValue", 200L))));
  }

  @Test
  void eachModeTreatsAnEmptyColumnInItsOwnWay() {
    Map<String, List<Integer>> schemaAndChunks = new HashMap<>();
    for (String mode : List.of("omit", "declare", "keep")) {
      ParquetFile file =
          open(write(settings("empty.columns=" + mode), TAGGED, records(3, i -> Map.of())));
      schemaAndChunks.put(mode, List.of(file.physical().leafCount(), file.chunks(0).size()));
    }
    assertThat(schemaAndChunks)
        .isEqualTo(Map.of("omit", List.of(2, 2), "declare", List.of(3, 2), "keep", List.of(3, 3)));
  }

  @Test
  void aHigherVersionIsRefusedByName() {
    byte[] file =
        new String(write(settings(), TAGGED, records(1, i -> null)), StandardCharsets.ISO_8859_1)
            .replace("{\"version\":1,\"maps\"", "{\"version\":2,\"maps\"")
            .getBytes(StandardCharsets.ISO_8859_1);
    assertThatThrownBy(() -> open(file)).hasMessageContaining("winnow.layout has version 2");
  }

  private static List<String> keysAfter(int files, int rows, IntPredicate hasKey) {
    WriterSettings settings = settings("map.shredding.columns=*", "map.shredding.learn=on");
    Schema schema = schema("{'type':'map','values':'int'}");
    SharedSchema local = SharedSchema.local();
    KeyHistory history = new RecentKeys((map, key) -> {});
    SharedSchema table =
        new SharedSchema() {
          @Override
          public Struct update(UnaryOperator<Struct> change) {
            return local.update(change);
          }

          @Override
          public Executor background() {
            return Runnable::run;
          }

          @Override
          public KeyHistory keyHistory() {
            return history;
          }
        };
    for (int file = 0; file < files; file++)
      write(
          settings,
          table,
          inputs(
              settings,
              schema,
              IntStream.range(file * rows, (file + 1) * rows)
                  .mapToObj(i -> hasKey.test(i) ? Map.of("all", 1, "some", 1) : Map.of("all", 1))
                  .toList()));
    return table.update(known -> known).fields().get(0).sidecars().stream()
        .map(Sidecar::key)
        .toList();
  }

  @Test
  void aKeyIsJudgedOverManySmallFiles() {
    assertThat(keysAfter(1, 40, row -> false))
        .as("a key of every row is hot at once")
        .containsExactly("all");
    assertThat(keysAfter(200, 40, row -> row % 2000 >= 1980))
        .as("1%, in bursts")
        .containsExactly("all");
    assertThat(keysAfter(200, 100, row -> row % 1200 < 12))
        .as("1%, all in one partition of 12")
        .containsExactly("all");
    assertThat(keysAfter(200, 40, row -> row % 14 == 0))
        .as("7%, too few for any one file")
        .containsExactly("all", "some");
  }

  /** How often the 2,000 rows of a file are looked at besides their writing. */
  private static int looksBeforeWriting(
      WriterSettings settings, SharedSchema table, String json, ByteArrayOutputStream file) {
    AtomicInteger looks = new AtomicInteger();
    Input value = new JsonFormat(TypeHints.NONE, Mask.NONE, null).read(json.getBytes(UTF_8), 0);
    Input counted =
        (Input)
            Proxy.newProxyInstance(
                Input.class.getClassLoader(),
                new Class<?>[] {Input.class},
                (proxy, method, arguments) -> {
                  if (method.getName().matches("check|sample|undeclared")) looks.incrementAndGet();
                  return method.invoke(value, arguments);
                });
    file.reset();
    file.writeBytes(Fixtures.write(settings, table, Collections.nCopies(2000, counted)));
    return looks.get();
  }

  @Test
  void aTableThatHasItsKeysIsNotSampledAgain() {
    WriterSettings settings = Fixtures.settings("map.shredding.columns=m,n");
    SharedSchema table = SharedSchema.local();
    ByteArrayOutputStream file = new ByteArrayOutputStream();
    String known = "{\"m\":{\"a\":\"" + "x".repeat(300) + "\"}}";
    assertThat(looksBeforeWriting(settings, table, known, file)).isGreaterThan(4000);
    byte[] first = file.toByteArray();
    assertThat(looksBeforeWriting(settings, table, known, file)).isLessThan(200);
    assertThat(file.toByteArray()).isEqualTo(first);
    looksBeforeWriting(settings, table, "{\"n\":{\"b\":1}}", file);
    assertThat(Fixtures.columns(file.toByteArray()))
        .as("a new map still gets its keys")
        .contains("n__b");
  }
}
