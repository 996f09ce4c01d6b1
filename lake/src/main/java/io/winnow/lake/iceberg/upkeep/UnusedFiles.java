package io.winnow.lake.iceberg.upkeep;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.iceberg.ContentFile;
import org.apache.iceberg.ManifestContent;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.ManifestFiles;
import org.apache.iceberg.ManifestReader;
import org.apache.iceberg.PartitionStatisticsFile;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.StatisticsFile;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.io.FileIO;

/**
 * Finds the files that only expired snapshots used. Iceberg's own cleanup continues when it cannot
 * read a remaining snapshot, for example after an interrupt, and then deletes that snapshot's
 * manifests. Here any failure ends the search, which can leave files behind but never deletes one
 * that is in use.
 *
 * @param hasOnlyOwnLineage whether the snapshots form one line, and Winnow made them all. It never
 *     adds a file again that it has removed, so the oldest snapshot that stays then shows what is
 *     still in use.
 */
record UnusedFiles(
    FileIO io, TableMetadata before, TableMetadata after, boolean hasOnlyOwnLineage) {
  /**
   * Returns the locations of the unused files. Data files come first, so that a crash leaves only
   * metadata behind.
   */
  List<String> of(List<Snapshot> candidates) {
    List<Snapshot> expired =
        candidates.stream()
            .filter(snapshot -> after.snapshot(snapshot.snapshotId()) == null)
            .toList();
    if (expired.isEmpty()) return List.of();
    Map<String, ManifestFile> kept =
        manifests(
            hasOnlyOwnLineage
                ? List.of(
                    Collections.min(
                        after.snapshots(), Comparator.comparingLong(Snapshot::sequenceNumber)))
                : after.snapshots());
    Map<String, ManifestFile> manifests = manifests(expired);
    manifests.keySet().removeAll(kept.keySet());
    Set<String> files = new LinkedHashSet<>();
    manifests.values().forEach(manifest -> forEachFile(manifest, before, files::add));
    for (ManifestFile manifest : kept.values())
      if (!files.isEmpty()) forEachFile(manifest, after, files::remove);
    Set<String> statistics = statistics(before);
    statistics.removeAll(statistics(after));
    return Stream.of(
            files,
            statistics,
            manifests.keySet(),
            expired.stream().map(Snapshot::manifestListLocation).filter(Objects::nonNull).toList())
        .flatMap(Collection::stream)
        .toList();
  }

  /**
   * Visits the location of every manifest list, manifest and file in any of a table's snapshots.
   */
  static void forEachUsed(FileIO io, TableMetadata table, Consumer<String> each) {
    UnusedFiles files = new UnusedFiles(io, table, table, false);
    table.snapshots().stream()
        .map(Snapshot::manifestListLocation)
        .filter(Objects::nonNull)
        .forEach(each);
    files
        .manifests(table.snapshots())
        .forEach(
            (location, manifest) -> {
              each.accept(location);
              files.forEachFile(manifest, table, each);
            });
  }

  /**
   * Returns the snapshots' manifests, newest snapshot first, since that has most of the files that
   * stay.
   */
  private Map<String, ManifestFile> manifests(List<Snapshot> snapshots) {
    Map<String, ManifestFile> manifests = new LinkedHashMap<>();
    snapshots.stream()
        .sorted(Comparator.comparingLong(Snapshot::sequenceNumber).reversed())
        .forEach(
            snapshot ->
                snapshot
                    .allManifests(io)
                    .forEach(manifest -> manifests.putIfAbsent(manifest.path(), manifest)));
    return manifests;
  }

  private void forEachFile(ManifestFile manifest, TableMetadata table, Consumer<String> each) {
    try (ManifestReader<? extends ContentFile<?>> reader =
        manifest.content() == ManifestContent.DATA
            ? ManifestFiles.read(manifest, io, table.specsById())
            : ManifestFiles.readDeleteManifest(manifest, io, table.specsById())) {
      reader.select(List.of("file_path")).forEach(file -> each.accept(file.location()));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static Set<String> statistics(TableMetadata table) {
    return Stream.concat(
            table.statisticsFiles().stream().map(StatisticsFile::path),
            table.partitionStatisticsFiles().stream().map(PartitionStatisticsFile::path))
        .collect(Collectors.toSet());
  }
}
