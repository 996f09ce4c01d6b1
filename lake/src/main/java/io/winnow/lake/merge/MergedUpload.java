package io.winnow.lake.merge;

import io.winnow.format.FormatException;
import io.winnow.format.stitch.MergeInputs;
import io.winnow.format.stitch.Stitcher;
import io.winnow.lake.commit.FileName;
import io.winnow.lake.commit.Origin;
import io.winnow.lake.metadata.TablePath;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.store.PendingFile;
import io.winnow.lake.store.StoreException;
import io.winnow.lake.store.Upload;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.LongConsumer;
import org.apache.parquet.format.FileMetaData;
import org.jspecify.annotations.Nullable;

/** A merged file whose parts are uploaded, and that is not visible yet. */
public record MergedUpload(PendingFile file, Stitcher.Result result, FileMetaData footer) {
  /**
   * Stitches the files into an upload, with further entries in its footer. The throttle is told of
   * bytes as they are written, and may sleep.
   *
   * @throws FormatException naming the file, for a damaged input; nothing is left behind then
   */
  public static MergedUpload write(
      ObjectStore store,
      MergeInputs merge,
      List<Origin> origins,
      Map<String, String> entries,
      String key,
      Stitcher.Mode mode,
      CompactionSettings settings,
      LongConsumer throttle) {
    Upload upload = new Upload(store, key);

    upload.label(settings.tags().ofMerged(store.labels(keys(merge).get(0)), origins));
    try {
      UploadTarget target = new UploadTarget(upload, store.minPartBytes(), bytes(merge), throttle);
      Stitcher stitcher = new Stitcher(merge, settings.writer(), target);
      Map<String, String> footer = new HashMap<>(entries);
      footer.putAll(Origin.entries(origins));
      Stitcher.Result result = stitcher.stitch(mode, settings.smallRowGroupBytes(), out -> footer);
      target.flush();
      return new MergedUpload(upload.finish(), result, stitcher.footer());
    } catch (FormatException | StoreException e) {
      upload.abort();
      throw e;
    }
  }

  /** Those of all its inputs, in the order of their rows. */
  public static List<Origin> originsOf(MergeInputs merge) {
    List<Origin> origins =
        new ArrayList<>(Origin.without(Origin.of(merge.inputs().get(0)), merge.droppedOf(0)));
    merge.inputs().stream().skip(1).forEach(file -> origins.addAll(Origin.of(file)));
    return origins;
  }

  /** A new key beside the first input. */
  public static String keyFor(MergeInputs merge) {
    String first = keys(merge).get(0);
    FileName name = FileName.parse(first);
    String suffix = FileName.newSuffix('c');
    return TablePath.folderOf(first)
        + (name == null
            ? "compacted-" + suffix + ".parquet"
            : name.stem() + name.delimiter() + suffix + name.extension());
  }

  public static List<String> keys(MergeInputs merge) {
    return merge.inputs().stream().map(file -> ((ObjectStore.Stored) file.source()).key()).toList();
  }

  private static long bytes(MergeInputs merge) {
    return merge.inputs().stream().mapToLong(file -> file.source().size()).sum();
  }

  /** For a report. In a dry run there is no upload. */
  public static CompactionReport.Merged describe(MergeInputs merge, @Nullable MergedUpload upload) {
    return new CompactionReport.Merged(
        keys(merge),
        bytes(merge),
        merge.rows(),
        upload == null ? null : upload.file.key(),
        upload == null ? null : upload.result);
  }
}
