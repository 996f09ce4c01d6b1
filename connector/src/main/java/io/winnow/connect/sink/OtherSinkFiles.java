package io.winnow.connect.sink;

import static java.util.Objects.requireNonNull;

import io.winnow.connect.config.SinkSettings;
import io.winnow.connect.partition.Folders;
import io.winnow.format.file.ParquetFile;
import io.winnow.format.shred.HotKeys;
import io.winnow.lake.commit.CommitException;
import io.winnow.lake.commit.FileName;
import io.winnow.lake.commit.Origin;
import io.winnow.lake.commit.Partition;
import io.winnow.lake.commit.Progress;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.store.StoreException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import org.apache.commons.lang3.StringUtils;

/**
 * Finds the files that another sink wrote beyond the offset where Winnow starts. Confluent's sink
 * commits its files before its offsets, so after a crash it leaves such files.
 */
final class OtherSinkFiles {
  private static final int NEWEST = 100;
  private static final int MAX_AHEAD = 10_000;
  private static final int SCHEMA_SAMPLES = 5;
  private static final Comparator<ObjectStore.Item> BY_START =
      Comparator.comparingLong(OtherSinkFiles::start).thenComparing(ObjectStore.Item::key);
  private final SinkSettings settings;
  private final ObjectStore store;
  private final Tables tables;
  // One listing serves all partitions that were assigned together.
  private final Map<String, Map<Partition, NavigableSet<ObjectStore.Item>>> listings =
      new ConcurrentHashMap<>();

  OtherSinkFiles(SinkSettings settings, ObjectStore store, Tables tables) {
    this.settings = settings;
    this.store = store;
    this.tables = tables;
  }

  void forgetListings() {
    listings.clear();
  }

  private static long start(ObjectStore.Item item) {
    return requireNonNull(FileName.parse(item.key())).start();
  }

  /**
   * Returns the records to skip from an offset on, and adds the other sink's columns to the table.
   */
  List<Progress.Taken> scan(Partition partition, long from, boolean firstStart) {
    String folder =
        settings.topicsDir + (settings.transforms ? "" : Folders.table(partition.topic()) + "/");
    NavigableSet<ObjectStore.Item> files =
        listings
            .computeIfAbsent(folder, f -> list(f, item -> true, NEWEST))
            .getOrDefault(partition, new TreeSet<>(BY_START));
    if (files.size() == NEWEST && start(files.first()) >= from)
      files = list(folder, item -> start(item) >= from, MAX_AHEAD).getOrDefault(partition, files);
    List<Progress.Taken> taken = new ArrayList<>();
    int older = 0;
    for (ObjectStore.Item item : files.descendingSet()) {
      if (start(item) < from && older++ >= SCHEMA_SAMPLES) break;
      ParquetFile file;
      try {
        file = new ParquetFile(store.source(item.key(), item.size()));
      } catch (StoreException e) {
        if (e.reason() != StoreException.Reason.NOT_FOUND) throw e;
        continue;
      }
      if (file.fromWinnow()) {
        if (firstStart && file.entries().containsKey(Origin.OFFSETS))
          throw new CommitException(
              partition,
              "its commit log is gone, but the table has files of it, such as "
                  + store.url(item.key())
                  + ". A lifecycle rule may have removed "
                  + store.url(settings.topicsDir + "_winnow/")
                  + ". Exempt that folder, and run: winnow repair TABLE");
        continue;
      }
      tables
          .of(StringUtils.substringBefore(item.key().substring(settings.topicsDir.length()), "/"))
          .update(known -> HotKeys.claim(known, file.type(), settings.writer));
      if (start(item) >= from)
        taken.add(
            0, new Progress.Taken(start(item), file.footer().num_rows, item.modified(), null));
    }
    if (taken.size() == MAX_AHEAD)
      throw new CommitException(
          partition,
          "another sink's files reach more than "
              + MAX_AHEAD
              + " files beyond offset "
              + from
              + ". Give this connector the old one's offsets");
    return taken;
  }

  private Map<Partition, NavigableSet<ObjectStore.Item>> list(
      String folder, Predicate<ObjectStore.Item> wanted, int most) {
    Map<Partition, NavigableSet<ObjectStore.Item>> newest = new HashMap<>();
    store.list(
        folder,
        item ->
            FileName.of(item.key())
                .filter(
                    name ->
                        !name.sibling()
                            && name.extension().endsWith(".parquet")
                            && wanted.test(item))
                .ifPresent(
                    name -> {
                      NavigableSet<ObjectStore.Item> files =
                          newest.computeIfAbsent(name.partition(), p -> new TreeSet<>(BY_START));
                      files.add(item);
                      if (files.size() > most) files.pollFirst();
                    }));
    return newest;
  }
}
