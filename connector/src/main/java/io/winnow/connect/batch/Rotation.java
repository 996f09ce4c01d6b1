package io.winnow.connect.batch;

import io.winnow.connect.config.SinkSettings;
import java.util.stream.LongStream;
import org.joda.time.DateTime;
import org.joda.time.DateTimeZone;

/** Decides when one batch must be committed. */
final class Rotation {
  private final SinkSettings settings;

  private final long deadline;
  private int records;

  /** Starts at a batch's first record. */
  Rotation(SinkSettings settings, DateTimeZone zone, long now) {
    this.settings = settings;
    deadline =
        LongStream.of(
                after(now, settings.maxAgeMillis),
                after(now, settings.intervalMillis),
                settings.scheduleMillis > 0
                    ? scheduled(now - settings.commitDelayMillis, settings.scheduleMillis, zone)
                        + settings.commitDelayMillis
                    : Long.MAX_VALUE)
            .min()
            .orElseThrow();
  }

  private static long after(long now, long millis) {
    return millis > 0 && millis < Long.MAX_VALUE - now ? now + millis : Long.MAX_VALUE;
  }

  /**
   * Returns the next multiple of the period after local midnight, or the next midnight if that
   * comes first.
   */
  static long scheduled(long now, long period, DateTimeZone zone) {

    DateTime midnight = new DateTime(now, zone).withTimeAtStartOfDay();
    return Math.min(
        after(now, period - (now - midnight.getMillis()) % period),
        midnight.plusDays(1).withTimeAtStartOfDay().getMillis());
  }

  long deadline() {
    return deadline;
  }

  /**
   * Whether the batch is due before a record that is this much later than its partition's first
   * record in the batch.
   */
  boolean dueBefore(long timeSpan, long now) {
    return now >= deadline || (settings.intervalMillis > 0 && timeSpan >= settings.intervalMillis);
  }

  /** Counts a record that went to a file of this size, and returns whether the batch is now due. */
  boolean dueAfter(long fileBytes) {
    return ++records >= settings.flushSize || fileBytes >= settings.fileBytes;
  }
}
