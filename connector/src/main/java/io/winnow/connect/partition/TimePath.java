package io.winnow.connect.partition;

import io.winnow.lake.commit.CommittedFile;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import org.apache.kafka.connect.sink.SinkRecord;
import org.joda.time.DateTimeZone;
import org.joda.time.format.DateTimeFormat;
import org.joda.time.format.DateTimeFormatter;

/** The folder for a time. Patterns are Joda's, in which YYYY is the calendar year. */
final class TimePath implements FolderRule {
  private final DateTimeFormatter format;
  private final DateTimeZone zone;
  private final long duration;
  private long lastBucket = Long.MIN_VALUE;
  private String lastPath = "";

  TimePath(String pattern, long duration, DateTimeZone zone, Locale locale) {
    format = DateTimeFormat.forPattern(pattern).withZone(zone).withLocale(locale);
    this.zone = zone;
    this.duration = duration;
  }

  /** Buckets are cut in local time, so that a day starts at local midnight all year. */
  private long bucket(long millis) {
    return Math.floorDiv(zone.convertUTCToLocal(millis), duration) * duration;
  }

  @Override
  public String folder(SinkRecord record, Fields fields, long time) {
    long bucket = bucket(time);
    if (bucket != lastBucket) {
      lastPath = Segments.safePath(format.print(zone.convertLocalToUTC(bucket, false)));
      lastBucket = bucket;
    }
    return lastPath;
  }

  @Override
  public List<CommittedFile.PartitionValue> values(SinkRecord record, Fields fields, long time) {
    return List.of(
        new CommittedFile.PartitionValue(
            "time",
            "timestamp",
            Instant.ofEpochMilli(zone.convertLocalToUTC(bucket(time), false)).toString()));
  }
}
