package io.winnow.connect.sink;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.winnow.connect.config.SinkSettings;
import io.winnow.connect.input.KafkaColumns;
import io.winnow.connect.input.SiblingFiles;
import io.winnow.format.avro.AvroInput;
import io.winnow.format.file.RecordKeys;
import io.winnow.format.input.Input;
import io.winnow.format.input.Row;
import io.winnow.format.write.FileWriter;
import io.winnow.lake.commit.Origin;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.store.PendingFile;
import io.winnow.lake.store.Upload;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.BiFunction;
import org.apache.kafka.connect.sink.SinkRecord;

/** A data file and its siblings. The task's thread fills it; the partition's queue finishes it. */
final class OpenFile {
  private final Shared shared;
  private final Tables.Entry table;
  private final String folder;
  private final String stem;
  private final Upload upload;
  private final PartStream stream;
  private final FileWriter writer;
  private final RecordKeys keys;
  private final List<List<AvroInput>> siblingRows = new ArrayList<>();
  private final long first;
  private long last;
  private long otherBytes;
  private long accounted;

  /** The uploads of a finished file, data first, and what it holds. */
  record Finished(List<PendingFile> uploads, FileWriter.Summary summary) {}

  OpenFile(
      Shared shared, WorkQueue queue, Tables.Entry table, String folder, String name, long first) {
    this.shared = shared;
    this.table = table;
    this.folder = folder;
    this.first = first;
    SinkSettings settings = shared.settings();
    stem = table.table.folder() + (folder.isEmpty() ? "" : folder + "/") + name;
    Upload data =
        new Upload(shared.store(), stem + settings.writer.pages.codec().extension() + ".parquet");
    data.label(tags(settings, Map.of("startOffset", first)));
    upload = data;
    stream =
        new PartStream(
            settings.partBytes,
            part -> queue.submit(part.array().length, () -> data.part(part.array(), part.size())));
    writer = new FileWriter(settings.writer, table, stream);
    keys = new RecordKeys(settings.keyBloom);
  }

  private static ObjectStore.Labels tags(SinkSettings settings, Map<String, Long> own) {
    Map<String, String> tags = new TreeMap<>(settings.tags);
    own.forEach((name, value) -> tags.put(name, value.toString()));
    return new ObjectStore.Labels(settings.tagging ? tags : Map.of(), "");
  }

  long first() {
    return first;
  }

  long writtenBytes() {
    return writer.writtenBytes();
  }

  long retainedBytes() {
    return accounted;
  }

  long bufferedBytes() {
    return writer.bufferedBytes();
  }

  boolean isIn(String tableFolder) {
    return table.table.folder().equals(tableFolder);
  }

  /** Returns false if the row needs another file. */
  boolean write(SinkRecord record, Row row, List<AvroInput> siblings) {
    for (int i = 0; i < siblings.size() && !siblingRows.isEmpty(); i++)
      if (!siblings.get(i).plan().equals(siblingRows.get(0).get(i).plan())) return false;
    if (writer.write(row).isPresent()) return false;
    if (!siblings.isEmpty()) {
      siblingRows.add(siblings);
      otherBytes += siblings.stream().mapToLong(Input::retainedBytes).sum();
    }
    if (record.key() != null)
      keys.add(
          record.key() instanceof byte[] bytes
              ? bytes
              : KafkaColumns.text(record.key()).getBytes(UTF_8));
    last = record.originalKafkaOffset();
    account();
    return true;
  }

  /** Ends the row group early, and sends a part if it is large enough to be one. */
  void flush() {
    writer.flush();
    stream.sendEarly(Math.max(1, shared.store().minPartBytes()));
    account();
  }

  private void account() {
    long now =
        1000 + writer.retainedBytes() + stream.retainedBytes() + keys.retainedBytes() + otherBytes;
    shared.budget().addOpen(now - accounted);
    accounted = now;
  }

  /** Takes the file off the books of open files, and returns what it held. */
  long release() {
    shared.budget().addOpen(-accounted);
    return accounted;
  }

  void abort() {
    upload.abort();
  }

  /** The function makes the file's place in its commit from its first and last offset. */
  Finished finish(BiFunction<Long, Long, Origin.Commit> commit) {
    SinkSettings settings = shared.settings();
    ObjectStore.Labels tags =
        tags(
            settings,
            Map.of("startOffset", first, "endOffset", last, "recordCount", writer.rows()));
    upload.label(tags);
    stream.redirect(part -> upload.part(part.array(), part.size()));
    FileWriter.Summary summary =
        writer.finish(
            keys,
            Origin.entries(
                List.of(
                    new Origin(
                        upload.key().substring(upload.key().lastIndexOf('/') + 1),
                        writer.rows(),
                        commit.apply(first, last)))));
    stream.close();
    List<SiblingFiles.Kind> kinds = shared.rows().siblings().kinds();
    table.beforeCommit(folder, !kinds.isEmpty(), shared.clock().getAsLong());
    List<PendingFile> uploads = new ArrayList<>(List.of(upload.finish()));
    for (SiblingFiles.Kind kind : kinds) {
      Upload sibling = new Upload(shared.store(), stem + kind.extension(settings.writer));
      sibling.label(tags);
      PartStream out =
          new PartStream(settings.partBytes, part -> sibling.part(part.array(), part.size()));
      try {
        kind.write(
            siblingRows.stream().map(row -> row.get(kinds.indexOf(kind))).toList(),
            settings.writer,
            out);
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
      out.close();
      uploads.add(sibling.finish());
    }
    return new Finished(uploads, summary);
  }
}
