package io.winnow.lake.folders;

import io.winnow.format.file.ParquetFile;
import io.winnow.format.layout.Pruning;
import io.winnow.format.schema.Struct;
import io.winnow.format.settings.FileRules;
import io.winnow.format.stitch.MergeInputs;
import io.winnow.format.stitch.RequiredSidecars;
import io.winnow.lake.change.MergeRules;
import io.winnow.lake.commit.PartitionLog;
import io.winnow.lake.metadata.TablePath;
import io.winnow.lake.origin.FileName;
import io.winnow.lake.origin.Partition;
import io.winnow.lake.store.ObjectStore;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;

/** The rules for merging files in a table of folders. Not thread-safe. */
final class FolderMergeRules implements MergeRules {
  private final TablePath path;
  private final BooleanSupplier isForeignFolder;

  /**
   * The files of each partition's newest commit, read after the table was listed. Recovery still
   * looks for them.
   */
  private final Map<Partition, Set<String>> newestFiles = new HashMap<>();

  /** The supplier says whether the folder is known to hold no connector's table. */
  FolderMergeRules(TablePath path, BooleanSupplier isForeignFolder) {
    this.path = path;
    this.isForeignFolder = isForeignFolder;
  }

  @Override
  public Optional<String> whyPostponed(ObjectStore.Item file) {
    return FileName.of(file.key())
        .filter(name -> !name.isCompacted())
        .filter(
            name ->
                newestFiles
                    .computeIfAbsent(
                        name.partition(),
                        partition ->
                            new PartitionLog(path.store(), path.topicsDir(), partition)
                                .keysOfNewestCommit())
                    .contains(file.key()))
        .map(name -> "it belongs to its partition's newest commit");
  }

  /**
   * An Iceberg table's data can lie in any folder, so only the file itself shows that it belongs to
   * one.
   */
  @Override
  public Optional<String> whyExcluded(ParquetFile file) {
    return file.hasFieldIds() && (file.fromWinnow() || file.entries().containsKey("iceberg.schema"))
        ? Optional.of("it belongs to an Iceberg table")
        : Optional.empty();
  }

  @Override
  public boolean mergesForeignFiles() {
    return isForeignFolder.getAsBoolean();
  }

  @Override
  public boolean mayHaveDefects() {
    return true;
  }

  @Override
  public MergeInputs newMerge(Struct required) {
    return new MergeInputs(
        FileRules.NONE,
        Pruning::topLevel,
        new RequiredSidecars(required, RequiredSidecars.FieldIdSource.NONE));
  }

  @Override
  public Map<String, String> footerEntries() {
    return Map.of();
  }
}
