package io.winnow.connect.sink;

import io.winnow.connect.partition.Folders;
import io.winnow.format.avro.AvroInput;
import io.winnow.format.input.Row;
import io.winnow.lake.iceberg.write.TableShape;
import java.util.List;
import org.apache.kafka.connect.sink.SinkRecord;
import org.jspecify.annotations.Nullable;

/**
 * One row of a record, with where it goes and its values for sibling files.
 *
 * @param place what the partitioner makes of it
 * @param table Winnow's name for its table
 * @param folder its path beneath the table's data
 * @param slot its partition in an Iceberg table
 */
record PlacedRow(
    SinkRecord record,
    Row row,
    Folders.Place place,
    List<AvroInput> siblings,
    String table,
    String folder,
    TableShape.@Nullable Slot slot) {
  long offset() {
    return record.originalKafkaOffset();
  }

  /** Equal for the rows of a table that can share a file. */
  Object destination() {
    return slot == null ? folder : List.of(folder, slot);
  }
}
