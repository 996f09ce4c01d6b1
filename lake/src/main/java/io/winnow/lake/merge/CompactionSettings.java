package io.winnow.lake.merge;

import io.winnow.format.file.ParquetFile;
import io.winnow.format.page.Encodings;
import io.winnow.format.settings.Setting;
import io.winnow.format.settings.WriterSettings;
import io.winnow.format.stitch.MergeInputs;
import io.winnow.format.stitch.Stitcher;
import io.winnow.lake.compat.OldFiles;
import io.winnow.lake.store.FileTags;
import java.util.List;
import java.util.Map;

/** The settings for merging small files. */
public record CompactionSettings(
    Stitcher.Mode mode,
    long targetBytes,
    long smallRowGroupBytes,
    int minFiles,
    int maxOrigins,
    WriterSettings writer,
    FileTags tags) {
  public static final Setting<Stitcher.Mode> MODE =
      Setting.choice(
          "compaction.mode",
          Stitcher.Mode.AUTO,
          "copy keeps every row group as it is; rewrite re-encodes them into full ones; auto re-encodes only the small ones.");
  static final Setting<Long> TARGET =
      Setting.number(
          "compaction.target.bytes",
          256L << 20,
          1024,
          100L << 30,
          "The size that merged files are packed to. Files of half this size or more stay as they are.");
  static final Setting<Long> SMALL =
      Setting.number(
          "compaction.small.row.group.bytes",
          1L << 20,
          0,
          1L << 30,
          "In auto mode, row groups under this compressed size are re-encoded.");
  static final Setting<Integer> MIN_FILES =
      Setting.integer(
          "compaction.min.files", 2, 2, 1000, "The fewest files that are worth a merge.");
  static final Setting<Integer> MAX_ORIGINS =
      Setting.integer(
          "compaction.max.origins",
          1000,
          1,
          100_000,
          "How many commits a merged file's footer tells apart. Beyond that, older commits are joined into runs, and a rewind goes back to the start of a run.");
  public static final List<Setting<?>> ALL = List.of(MODE, TARGET, SMALL, MIN_FILES, MAX_ORIGINS);

  public static CompactionSettings of(Map<String, String> config) {
    return new CompactionSettings(
        MODE.get(config),
        TARGET.get(config),
        SMALL.get(config),
        MIN_FILES.get(config),
        MAX_ORIGINS.get(config),
        new WriterSettings(config),
        FileTags.of(config));
  }

  /** Returns the same settings for a rewrite that keeps every row group as it is. */
  public CompactionSettings copying() {
    return new CompactionSettings(
        Stitcher.Mode.COPY, targetBytes, smallRowGroupBytes, minFiles, maxOrigins, writer, tags);
  }

  public boolean isSmall(long fileBytes) {
    return fileBytes < targetBytes / 2;
  }

  /**
   * Whether a file must be rewritten whatever its size, because some engines misread it or its
   * footer exposes record keys.
   */
  public boolean needsFix(MergeInputs alone) {
    ParquetFile file = alone.inputs().get(0);
    if (alone.lacksColumns() || OldFiles.hasMixedPageIndexes(file)) return true;
    return mode == Stitcher.Mode.REWRITE
        && (OldFiles.exposesRecordKeys(file)
            || (writer.pages.encodings() != Encodings.ALL
                && !Encodings.unportableIn(file.footer()).isEmpty()));
  }
}
