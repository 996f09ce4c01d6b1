package io.winnow.connect.input;

import io.winnow.connect.config.SinkSettings;
import io.winnow.format.input.Input;
import io.winnow.format.input.Row;
import io.winnow.format.settings.SettingException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongSupplier;
import org.apache.kafka.connect.sink.SinkRecord;

/** Makes a record's row: its value, and any Kafka columns. */
public final class Rows {
  private final Decoder decoder;
  private final KafkaColumns columns;
  private final SiblingFiles siblings;

  public Rows(SinkSettings settings, LongSupplier clock) {
    decoder = new Decoder(settings.raw, settings.writer, clock);
    columns = new KafkaColumns(settings.raw, decoder);
    siblings = new SiblingFiles(settings.raw, decoder, columns);
    if (settings.nullValues == SinkSettings.NullValues.WRITE
        && !columns.hasKey()
        && !SiblingFiles.KEYS.get(settings.raw)) {
      throw new SettingException(
          "behavior.on.null.values",
          "a delete means nothing without its key: add key to kafka.columns, or set store.kafka.keys=true");
    }
  }

  public SiblingFiles siblings() {
    return siblings;
  }

  public Row of(SinkRecord record) {
    if (columns.isEmpty() && record.value() != null) return Row.of(decoder.value(record));
    List<Input> parts = new ArrayList<>(3);
    if (record.value() != null) parts.add(decoder.value(record));
    columns.addTo(parts, record);
    return new Row(parts, record.value() != null);
  }
}
