package io.winnow.connect.metrics;

import io.winnow.format.write.FileWriter;
import io.winnow.lake.commit.LogEntry;
import java.lang.management.ManagementFactory;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.LongSupplier;
import javax.management.JMException;
import javax.management.ObjectName;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Counts what a task does, from any thread, and shows it over JMX. */
public final class TaskMetrics implements TaskMetricsMXBean {
  private static final Logger LOG = LoggerFactory.getLogger(TaskMetrics.class);
  public final LongAdder rejected = new LongAdder();
  public final LongAdder retries = new LongAdder();
  public final LongAdder fences = new LongAdder();
  public final LongAdder conflicts = new LongAdder();
  public final LongAdder compacted = new LongAdder();
  public final LongAdder skippedFiles = new LongAdder();
  private final LongAdder unknownFields = new LongAdder();
  private final LongAdder records = new LongAdder();
  private final LongAdder bytes = new LongAdder();
  private final LongAdder files = new LongAdder();
  private final LongAdder sidecarEntries = new LongAdder();
  private final LongAdder residualEntries = new LongAdder();
  private final LongSupplier bufferBytes;
  private final long limit;
  private final LongSupplier clock;
  private volatile long omitted;
  private volatile long oldestUncommitted = Long.MAX_VALUE;
  private @Nullable ObjectName registered;

  public TaskMetrics(LongSupplier bufferBytes, long limit, LongSupplier clock) {
    this.bufferBytes = bufferBytes;
    this.limit = limit;
    this.clock = clock;
  }

  public void register(String connector, String task) {
    try {
      ObjectName name =
          new ObjectName(
              "io.winnow:type=sink-task,connector="
                  + (connector.matches("[\\w.-]+") ? connector : ObjectName.quote(connector))
                  + ",task="
                  + task);
      ManagementFactory.getPlatformMBeanServer().registerMBean(this, name);
      registered = name;
    } catch (JMException e) {
      LOG.warn("This task's metrics are not available over JMX", e);
    }
  }

  public void unregister() {
    try {
      if (registered != null)
        ManagementFactory.getPlatformMBeanServer().unregisterMBean(registered);
    } catch (JMException e) {
      LOG.warn("This task's metrics stay registered", e);
    }
  }

  public void committed(LogEntry entry) {
    records.add(entry.counts().written());
    entry.files().forEach(file -> bytes.add(file.data().size()));
    files.add(entry.files().size());
  }

  public void finished(FileWriter.Summary file) {
    sidecarEntries.add(file.sidecarEntries());
    residualEntries.add(file.residualEntries());
    omitted = file.omittedColumns();
  }

  /** When the oldest record that is not committed arrived; Long.MAX_VALUE if there is none. */
  public void waitingSince(long time) {
    oldestUncommitted = time;
  }

  @Override
  public long getRecordsCommitted() {
    return records.sum();
  }

  @Override
  public long getRecordsRejected() {
    return rejected.sum();
  }

  @Override
  public long getBytesCommitted() {
    return bytes.sum();
  }

  @Override
  public long getFilesCommitted() {
    return files.sum();
  }

  @Override
  public long getCommitAgeMs() {
    return Math.max(0, clock.getAsLong() - oldestUncommitted);
  }

  @Override
  public long getBufferBytes() {
    return bufferBytes.getAsLong();
  }

  @Override
  public long getBufferLimitBytes() {
    return limit;
  }

  @Override
  public long getRetries() {
    return retries.sum();
  }

  @Override
  public long getFences() {
    return fences.sum();
  }

  @Override
  public double getSidecarEntryShare() {
    return (double) sidecarEntries.sum()
        / Math.max(1, sidecarEntries.sum() + residualEntries.sum());
  }

  @Override
  public long getOmittedColumns() {
    return omitted;
  }

  @Override
  public long getSchemaConflicts() {
    return conflicts.sum();
  }

  @Override
  public long getFilesCompacted() {
    return compacted.sum();
  }

  @Override
  public long getFilesSkipped() {
    return skippedFiles.sum();
  }

  /** Only the first are logged, since each record of a newer producer has them. */
  public void foundUnknownFields(long count) {
    if (unknownFields.sum() == 0)
      LOG.warn(
          "Protobuf records have fields that their descriptor lacks, and those are not stored. The metric UnknownFields counts them; give the connector the producers' descriptor.");
    unknownFields.add(count);
  }

  @Override
  public long getUnknownFields() {
    return unknownFields.sum();
  }
}
