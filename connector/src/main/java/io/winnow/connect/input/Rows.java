package io.winnow.connect.input;

import io.winnow.connect.config.SinkSettings;
import io.winnow.format.avro.AvroInput;
import io.winnow.format.input.Input;
import io.winnow.format.input.Row;
import io.winnow.format.settings.SettingException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.kafka.connect.sink.SinkRecord;
import org.jspecify.annotations.Nullable;

/** Makes a record's rows: each a value, and any Kafka columns. On the task's thread. */
public final class Rows {
  /** The record is the one that may be stored: its key and headers have been masked. */
  public record Decoded(SinkRecord record, List<Row> rows, List<AvroInput> siblings) {}

  private final Decoder decoder;
  private final KafkaMask mask;
  private final KafkaColumns columns;
  private final SiblingFiles siblings;

  /** Null unless rows say enough for the view of each key's latest. */
  private final @Nullable SourceShapes shapes;

  public Rows(SinkSettings settings, Surroundings task) {
    decoder = new Decoder(settings.raw, settings.input, settings.writer, task);
    mask = new KafkaMask(settings.input.mask);
    columns = new KafkaColumns(settings.raw, decoder);
    siblings = new SiblingFiles(settings.raw, decoder, columns);
    shapes = KafkaColumns.identifyRows(settings.raw) ? new SourceShapes(decoder, columns) : null;
    if (settings.nullValues == SinkSettings.NullValues.WRITE
        && !columns.hasKey()
        && !SiblingFiles.KEYS.get(settings.raw))
      throw new SettingException(
          "behavior.on.null.values",
          "a delete means nothing without its key: add key to kafka.columns, or set store.kafka.keys=true");
  }

  public List<SiblingFiles.Kind> siblingKinds() {
    return siblings.kinds();
  }

  public Decoded of(SinkRecord original) {
    List<Input> values = original.value() == null ? null : decoder.value(original);
    SinkRecord record = mask.apply(original);
    if (values != null && values.size() == 1 && columns.isEmpty())
      return new Decoded(record, List.of(Row.of(values.get(0))), siblings.of(record));
    List<Input> added = new ArrayList<>(3);
    columns.addTo(added, record);
    if (shapes != null && values != null && values.size() == 1)
      shapes.addTo(added, record, values.get(0));
    List<Row> rows =
        values == null
            ? List.of(new Row(added, false))
            : values.stream()
                .map(
                    value ->
                        new Row(Stream.concat(Stream.of(value), added.stream()).toList(), true))
                .toList();
    return new Decoded(record, rows, siblings.of(record));
  }
}
