package io.winnow.integration;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.winnow.connect.FakeWorker;
import io.winnow.format.Fixtures;
import io.winnow.format.avro.AvroFiles;
import io.winnow.lake.Examples;
import io.winnow.lake.store.LocalStore;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.avro.Schema;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.record.TimestampType;
import org.apache.kafka.connect.header.ConnectHeaders;
import org.apache.kafka.connect.sink.SinkRecord;

/** Tables on local disk, landed by the real task. */
final class Landing {

  static final List<String> DATA_SETS =
      List.of("http-headers", "debian-packages", "github-webhooks");

  /** A table, and the records that went into it. */
  record Landed(Path table, List<Object> records) {}

  private static final String SCALARS =
      """
      {'name':'id','type':'%s'},{'name':'ok','type':'boolean'},{'name':'x','type':'%s'},{'name':'s','type':'string'},{'name':'b','type':'bytes'},
      {'name':'fx','type':{'type':'fixed','name':'F','size':2}},{'name':'e','type':{'type':'enum','name':'E','symbols':['A','B']}},
      {'name':'d','type':{'type':'int','logicalType':'date'}},{'name':'t','type':{'type':'int','logicalType':'time-millis'}},
      {'name':'tu','type':{'type':'long','logicalType':'time-micros'}},{'name':'ms','type':{'type':'long','logicalType':'timestamp-millis'}},
      {'name':'us','type':{'type':'long','logicalType':'timestamp-micros'}},{'name':'ns','type':{'type':'long','logicalType':'timestamp-nanos'}},
      {'name':'lms','type':{'type':'long','logicalType':'local-timestamp-millis'}},{'name':'lus','type':{'type':'long','logicalType':'local-timestamp-micros'}},
      {'name':'n5','type':{'type':'bytes','logicalType':'decimal','precision':5,'scale':2}},{'name':'n15','type':{'type':'bytes','logicalType':'decimal','precision':15,'scale':2}},
      {'name':'n30','type':{'type':'bytes','logicalType':'decimal','precision':30,'scale':2}},{'name':'u','type':{'type':'fixed','name':'U','size':16,'logicalType':'uuid'}}""";
  private static final String VALUES =
      """
      {'id':%1$d,'ok':true,'x':0.5,'s':'row-%1$d','b':'ab','fx':'cd','e':'B','d':2999,'t':%2$d,'tu':%2$d,'ms':%2$d,'us':%2$d,'ns':%2$d000,
       'lms':%2$d,'lus':%2$d,'n5':'%3$s','n15':'%3$s','n30':'%3$s','u':'aaaabbccddeeeeee'""";

  private Landing() {}

  /** Lands Avro records in about three commits. */
  static Landed land(
      Path folder, int firstOffset, Schema schema, List<?> records, String... settings) {
    try (FakeWorker worker = new FakeWorker(new LocalStore(folder))) {
      for (int i = 0; i < records.size(); i++)
        worker.produce(
            new SinkRecord(
                "events",
                0,
                null,
                ("k" + i % 2).getBytes(UTF_8),
                null,
                AvroFiles.encode(schema, records.get(i)),
                firstOffset + i,
                1_700_000_000_000L + 86_400_000L * (i % 2),
                TimestampType.CREATE_TIME,
                new ConnectHeaders().addString("Tenant", "t +%/" + i % 2)));
      worker.group.put(new TopicPartition("events", 0), (long) firstOffset);
      worker.recordsPerPoll = 5000;
      worker
          .start(
              ArrayUtils.addAll(
                  new String[] {
                    "value.schema=" + schema,
                    "flush.size=" + (records.size() + 2) / 3,
                    "rotate.max.age.ms=1000",
                    "buffer.memory.bytes=300000000"
                  },
                  settings))
          .drain();
    }
    return new Landed(folder.resolve("topics/events"), Fixtures.plain(schema, records));
  }

  static Landed real(Path folder, String name, String... settings) throws IOException {
    AvroFiles.Content content = AvroFiles.readAll(Fixtures.realInput(name + ".avro"));
    return land(
        folder,
        0,
        content.schema(),
        content.records().stream()
            .map(bytes -> AvroFiles.decode(content.schema(), content.schema(), bytes, 0))
            .toList(),
        settings);
  }

  /** Four runs of a task, from each to the next of which hot keys and filled columns change. */
  static Landed drifting(Path folder, String... settings) {
    List<Object> records = new ArrayList<>();
    for (int run = 0; run < 4; run++) records.addAll(drift(folder, run, settings));
    return new Landed(folder.resolve("topics/events"), records);
  }

  /** A delete has left one file without rows, and another with half of its own. */
  static Landed withFirstFileErased(Path folder, String... settings) {
    Landed all = drifting(folder, settings);
    IcebergEnginesIT.winnow("delete", all.table.toString(), "--where", "id < 15");
    return new Landed(all.table, all.records.subList(15, all.records.size()));
  }

  static List<Object> drift(Path folder, int run, String... settings) {
    return land(
            folder,
            20 * run,
            Examples.DRIFTING,
            IntStream.range(0, 20).mapToObj(i -> Examples.event(run, i)).toList(),
            ArrayUtils.addAll(
                new String[] {
                  "map.shredding.columns=*",
                  "map.shredding.min.frequency=0.3",
                  "map.shredding.learn=on",
                  "map.shredding.sample.records=8",
                  "flush.size=10"
                },
                settings))
        .records;
  }

  /**
   * Every scalar type, in 600 rows. In the later half, id is a long, x a double, and there is a
   * further field. The times of row 7 are 2,999 units, and its decimals 0.33.
   */
  static Path everyType(Path folder, String... settings) {
    for (int half = 0; half < 2; half++) {
      Schema schema =
          Fixtures.schema(
              "{'type':'record','name':'R','fields':["
                  + (half == 0
                      ? SCALARS.formatted("int", "float")
                      : SCALARS.formatted("long", "double") + ",{'name':'late','type':'int'}")
                  + "]}");
      String end = half == 0 ? "}" : ",'late':1}";
      land(
          folder,
          300 * half,
          schema,
          IntStream.range(300 * half, 300 * half + 300)
              .mapToObj(
                  id ->
                      Fixtures.datum(
                          schema,
                          VALUES.formatted(
                                  id, 2992 + id, id == 7 ? "!" : id < 100 ? "ÿ8" : "a" + id % 10)
                              + end))
              .toList(),
          settings);
    }
    return folder.resolve("topics/events");
  }
}
