package io.winnow.connect.sink;

import io.winnow.connect.partition.Folders;
import io.winnow.lake.watermark.Watermark;
import java.util.Objects;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The event times of one partition's records since its last commit. On the task's thread only. */
final class EventTimes {
  /** A producer's clock may be this far ahead. */
  private static final long SKEW_MILLIS = 300_000;

  private final Folders folders;
  private final long latenessMillis;
  private final Supplier<Watermark> table;
  private final LongAdder late;
  private Watermark known;
  private long greatest = Long.MIN_VALUE;
  private int fromTheFuture;
  private long lastSeenAt;

  EventTimes(Folders folders, long latenessMillis, Supplier<Watermark> table, LongAdder late) {
    this.folders = folders;
    this.latenessMillis = latenessMillis;
    this.table = table;
    this.late = late;
    known = table.get();
  }

  void add(Folders.Place place, long now) {
    if (now != lastSeenAt) known = table.get();
    lastSeenAt = now;
    long time = folders.watermarkTime(place);
    if (time > now + SKEW_MILLIS) fromTheFuture++;
    else greatest = Math.max(greatest, Math.min(time, now));
    if (known.hasPassed(time + 1)
        && known.hasPassed(Objects.requireNonNullElse(folders.end(place), time))) late.increment();
  }

  /**
   * The watermark that the records give, if any, after which it starts anew. Those from the future
   * count as of now only where there are no others, so that a stray one does not end a backfill.
   */
  @Nullable Long takeWatermark() {
    long time = greatest == Long.MIN_VALUE && fromTheFuture > 1 ? lastSeenAt : greatest;
    greatest = Long.MIN_VALUE;
    fromTheFuture = 0;
    return time == Long.MIN_VALUE ? null : time - latenessMillis;
  }
}
