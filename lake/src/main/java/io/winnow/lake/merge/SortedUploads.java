package io.winnow.lake.merge;

import io.winnow.format.FormatException;
import io.winnow.format.stitch.FooterExtras;
import io.winnow.format.stitch.MergeInputs;
import io.winnow.format.stitch.Sorter;
import io.winnow.format.stitch.Stitcher;
import io.winnow.lake.change.TableSnapshot;
import io.winnow.lake.metadata.TablePath;
import io.winnow.lake.origin.Origin;
import io.winnow.lake.origin.SortedOrigins;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.store.StoreException;
import io.winnow.lake.store.Upload;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalInt;
import java.util.function.LongConsumer;

/** Sorts files into uploads that are not visible yet. */
final class SortedUploads {
  private SortedUploads() {}

  /**
   * The throttle is called with the number of bytes written, and may sleep.
   *
   * @throws FormatException if an input is damaged; it names the file, and the uploads are aborted
   */
  static List<MergedUpload> write(
      TableSnapshot table,
      MergeInputs merge,
      CompactionSettings settings,
      long memoryBytes,
      LongConsumer throttle) {
    ObjectStore store = table.path().store();
    String first = MergedUpload.keys(merge).get(0);
    SortedOrigins origins = new SortedOrigins(merge.inputs());
    List<Upload> begun = new ArrayList<>();
    List<MergedUpload> written = new ArrayList<>();
    try (Sorter sorter = new Sorter(merge, settings.writer(), memoryBytes)) {
      sorter.read(table.sorting()::sortKeys, origins::tagsOf);
      do {
        // The output is named after the origin of its first row. If it is ever lost, its name tells
        // a rewind one commit that it had rows from.
        OptionalInt tag = sorter.nextTag();
        String namesake =
            tag.isEmpty()
                ? first
                : TablePath.folderOf(first) + origins.originOf(tag.orElseThrow()).name();
        Upload upload = new Upload(store, MergedUpload.keyBeside(namesake));
        begun.add(upload);
        upload.label(
            MergedUpload.labelsOf(
                merge.inputs().stream().flatMap(file -> Origin.of(file).stream()).toList(),
                store.labels(first),
                settings));
        UploadTarget target =
            new UploadTarget(upload, store.minPartBytes(), settings.targetBytes(), throttle);
        FooterExtras trailer =
            out -> origins.endOutput().joinedTo(settings.maxOrigins()).writeTo(out);
        Stitcher.Result result =
            sorter.write(
                target,
                settings.targetBytes(),
                origins::written,
                trailer.and(table.mergeRules().footerEntries()));
        target.flush();
        written.add(new MergedUpload(upload.finish(), result));
      } while (sorter.nextTag().isPresent());
      return written;
    } catch (FormatException | StoreException | UncheckedIOException e) {
      begun.forEach(Upload::abort);
      throw e;
    }
  }
}
