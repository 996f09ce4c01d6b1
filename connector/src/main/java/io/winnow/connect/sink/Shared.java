package io.winnow.connect.sink;

import io.winnow.connect.config.SinkSettings;
import io.winnow.connect.input.Rows;
import io.winnow.connect.metrics.TaskMetrics;
import io.winnow.connect.partition.Folders;
import io.winnow.lake.store.ObjectStore;
import java.util.concurrent.Executor;
import java.util.function.LongSupplier;

/** What all of a task's partitions use. */
record Shared(
    SinkSettings settings,
    ObjectStore store,
    Executor threads,
    MemoryBudget budget,
    TaskMetrics metrics,
    Tables tables,
    Rows rows,
    Folders folders,
    BadRecords badRecords,
    OtherSinkFiles takeover,
    TopicIds topicIds,
    LongSupplier clock,
    StoreCheck storeCheck) {}
