package io.winnow.format.proto;

import com.google.protobuf.Descriptors.Descriptor;
import io.winnow.format.column.GroupBuffer;
import io.winnow.format.input.Input;
import io.winnow.format.mask.Mask;
import io.winnow.format.settings.WriterSettings;
import java.util.List;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/** A descriptor, compiled once into its logical type and the readers of its bytes. */
public final class ProtoPlan {
  private final ProtoMessage root;
  private final Descriptor rowType;
  private final Mask mask;
  private final @Nullable TelemetryRows telemetry;
  private final LongConsumer unknownFields;

  /**
   * Throws BadRecordException for a descriptor past a limit, and SettingException if the mask does
   * not suit it.
   *
   * @param unknownFields is told, on any thread, of the fields of a written record that the
   *     descriptor lacks
   */
  public ProtoPlan(
      Descriptor message, Mask mask, WriterSettings settings, LongConsumer unknownFields) {
    telemetry = TelemetryRows.of(message).orElse(null);
    rowType = telemetry == null ? message : telemetry.row();
    root = new ProtoCompiler(settings, telemetry != null).root(rowType, mask);
    this.mask = mask;
    this.unknownFields = unknownFields;
  }

  /**
   * The rows of the message from an index on: one, or for OpenTelemetry one for each span or log
   * record.
   */
  public List<Input> read(byte[] bytes, int from) {
    if (telemetry == null) return List.of(new ProtoInput(this, bytes, from));
    return telemetry.split(new Slice(bytes, from, bytes.length)).stream()
        .<Input>map(row -> new ProtoInput(this, row, 0))
        .toList();
  }

  ProtoMessage root() {
    return root;
  }

  void keepUnknown(Slice message, long count, GroupBuffer buffers, int row) {
    UnknownFields.write(rowType, mask, message, buffers, row);
    unknownFields.accept(count);
  }
}
