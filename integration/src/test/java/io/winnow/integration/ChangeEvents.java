package io.winnow.integration;

import io.winnow.connect.FakeWorker;
import io.winnow.format.Fixtures;
import io.winnow.format.avro.AvroFiles;
import io.winnow.lake.store.LocalStore;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.apache.avro.Schema;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.kafka.common.record.TimestampType;
import org.apache.kafka.connect.sink.SinkRecord;

/** Changes to a table of customers, as Debezium sends them in Avro. */
final class ChangeEvents {
  static final Schema KEY =
      Fixtures.schema("{'type':'record','name':'Key','fields':[{'name':'id','type':'int'}]}");
  static final Schema ENVELOPE =
      Fixtures.schema(
          """
      {'type':'record','name':'Envelope','fields':[
       {'name':'before','type':['null',{'type':'record','name':'Value','fields':[{'name':'id','type':'int'},{'name':'name','type':['null','string']}]}]},
       {'name':'after','type':['null','Value']},
       {'name':'source','type':{'type':'record','name':'Source','fields':[{'name':'lsn','type':'long'}]}},{'name':'op','type':'string'}]}""");

  /** A tombstone has no op. */
  record Change(int partition, long time, int id, String op, String name) {
    byte[] key() {
      return AvroFiles.encode(KEY, Fixtures.datum(KEY, "{'id':" + id + "}"));
    }

    byte[] value() {
      if (op == null) return null;
      String row = "{'Value':{'id':%d,'name':{'string':'%s'}}}".formatted(id, name);
      return AvroFiles.encode(
          ENVELOPE,
          Fixtures.datum(
              ENVELOPE,
              "{'before':%s,'after':%s,'source':{'lsn':1},'op':'%s'}"
                  .formatted(op.equals("d") ? row : null, op.equals("d") ? null : row, op)));
    }
  }

  static final List<Change> FIRST =
      List.of(
          new Change(0, 10, 1, "r", "one"),
          new Change(0, 11, 2, "r", "two"),
          new Change(0, 12, 3, "r", "three"),
          new Change(0, 13, 4, "r", "four"),
          new Change(0, 14, 5, "r", "five"));

  /**
   * Customer 1 is updated by a clock that is behind, 4 comes back, and 5 moves to a new partition.
   */
  static final List<Change> LATER =
      List.of(
          new Change(0, 5, 1, "u", "uno"),
          new Change(0, 20, 2, "d", "two"),
          new Change(0, 21, 3, null, null),
          new Change(0, 22, 4, "d", "four"),
          new Change(0, 22, 4, null, null),
          new Change(0, 23, 4, "c", "cuatro"),
          new Change(1, 24, 5, "u", "cinco"));

  static final List<String> CURRENT = List.of("1 uno", "4 cuatro", "5 cinco");

  private ChangeEvents() {}

  /** Lands all of them on local disk, and returns the table. */
  static Path land(Path folder, String... settings) {
    try (FakeWorker worker = new FakeWorker(new LocalStore(folder))) {
      int[] offsets = new int[2];
      for (Change change : Stream.concat(FIRST.stream(), LATER.stream()).toList())
        worker.produce(
            new SinkRecord(
                "events",
                change.partition,
                null,
                change.key(),
                null,
                change.value(),
                offsets[change.partition]++,
                change.time,
                TimestampType.CREATE_TIME));
      worker
          .start(
              ArrayUtils.addAll(
                  settings,
                  "value.schema=" + ENVELOPE,
                  "kafka.columns=key,partition,offset,timestamp",
                  "behavior.on.null.values=write",
                  "flush.size=4"))
          .drain();
    }
    return folder.resolve("topics/events");
  }
}
