package io.winnow.connect.sink;

import io.winnow.connect.config.SinkSettings;
import io.winnow.connect.input.LruCache;
import io.winnow.connect.metrics.TaskMetrics;
import io.winnow.connect.partition.Folders;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.table.Table;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executor;
import java.util.function.Function;

/** The tables that a task has written to lately. Safe for several threads, and never waits long. */
final class Tables {
  private final Function<String, LiveTable> opener;
  private final Map<String, LiveTable> byTopic = new LruCache<>(1000);

  /** The paths are those of the fields that choose folders. */
  Tables(
      SinkSettings settings,
      List<String> partitionFields,
      ObjectStore store,
      Executor threads,
      TaskMetrics metrics) {
    opener =
        topic ->
            new LiveTable(
                new Table(store, settings.topicsDir + Folders.table(topic) + "/"),
                settings.writer,
                settings.input,
                partitionFields,
                threads,
                metrics);
  }

  /** By the topic's name as transforms left it. */
  synchronized LiveTable of(String topic) {
    return byTopic.computeIfAbsent(topic, opener);
  }
}
