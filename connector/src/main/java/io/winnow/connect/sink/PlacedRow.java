package io.winnow.connect.sink;

import io.winnow.connect.partition.Folders;
import io.winnow.format.avro.AvroInput;
import io.winnow.format.input.Row;
import java.util.List;
import org.apache.kafka.connect.sink.SinkRecord;

/** One row of a record, with its folder and its values for sibling files. */
record PlacedRow(SinkRecord record, Row row, Folders.Place place, List<AvroInput> siblings) {
  long offset() {
    return record.originalKafkaOffset();
  }
}
