package io.winnow.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.winnow.format.BadRecordException;
import io.winnow.format.avro.AvroFiles;
import io.winnow.format.avro.AvroInput;
import io.winnow.format.avro.AvroPlan;
import io.winnow.format.file.RecordKeys;
import io.winnow.format.input.Input;
import io.winnow.format.input.Row;
import io.winnow.format.json.JsonLines;
import io.winnow.format.read.RecordReader;
import io.winnow.format.settings.WriterSettings;
import io.winnow.format.write.FileWriter;
import io.winnow.format.write.SharedSchema;
import io.winnow.lake.table.Table;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;
import java.util.zip.GZIPInputStream;
import java.util.zip.ZipException;

/** A user's file as the writer's input: an Avro container, JSON Lines (.gz too), or Parquet. */
public record InputFile(Path path) {
  private boolean startsWith(String magic) throws IOException {
    if (Files.isDirectory(path)) throw new IOException(path + " is a folder, not a file");
    try (InputStream in = Files.newInputStream(path)) {
      return Arrays.equals(in.readNBytes(4), magic.getBytes(UTF_8));
    }
  }

  public boolean isAvro() throws IOException {
    return startsWith("Obj\1");
  }

  public void read(WriterSettings settings, Consumer<Input> each) throws IOException {
    try {
      if (isAvro()) {
        AvroFiles.read(
            path,
            schema -> {
              AvroPlan plan = new AvroPlan(schema, settings);
              return bytes -> each.accept(new AvroInput(plan, bytes, 0));
            });
      } else if (startsWith("PAR1")) {
        try (Table table = Table.open(path.toString(), Map.of())) {
          RecordReader records = new RecordReader(table.read(table.files().get(0)));
          AvroPlan plan = new AvroPlan(records.schema(), settings);
          records.forEachRemaining(
              record ->
                  each.accept(new AvroInput(plan, AvroFiles.encode(plan.schema(), record), 0)));
        }
      } else {
        try (InputStream in = Files.newInputStream(path)) {
          JsonLines.read(
              path.toString().endsWith(".gz") ? new GZIPInputStream(in, 1 << 16) : in,
              each::accept);
        }
      }
    } catch (BadRecordException | EOFException | ZipException e) {
      throw new IOException(path + ": " + e.getMessage(), e);
    }
  }

  /** Writes all records as one Parquet file. */
  public FileWriter.Summary convert(WriterSettings settings, OutputStream out) throws IOException {
    FileWriter writer = new FileWriter(settings, SharedSchema.local(), out);
    read(
        settings,
        input ->
            writer
                .write(Row.of(input))
                .ifPresent(
                    reason -> {
                      throw new BadRecordException(
                          "it cannot share a file with the records before it: " + reason);
                    }));
    if (writer.rows() == 0 && isAvro())
      writer.declare(
          Row.of(
              new AvroInput(
                  new AvroPlan(AvroFiles.readAll(path).schema(), settings), new byte[0], 0)));
    return writer.finish(new RecordKeys(false), Map.of());
  }

  /** The size as ordinary Parquet: whole maps, every column, plain and dictionary encodings. */
  public long plainBytes(Map<String, String> config) throws IOException {
    Map<String, String> plain = new HashMap<>(config);
    plain.putAll(
        Map.of(
            "map.shredding.layout",
            "plain",
            "empty.columns",
            "keep",
            "parquet.encodings",
            "conservative"));
    return convert(new WriterSettings(plain), OutputStream.nullOutputStream()).bytes();
  }
}
