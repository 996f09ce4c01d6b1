package io.winnow.connect.partition;

import java.util.Locale;
import org.joda.time.DateTimeZone;
import org.joda.time.format.DateTimeFormat;
import org.joda.time.format.DateTimeFormatter;

/** The folder for a time. Patterns are Joda's, in which YYYY is the calendar year. */
final class TimePath {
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

  String of(long millis) {
    // Buckets are cut in local time, so that a day starts at local midnight all year.
    long bucket = Math.floorDiv(zone.convertUTCToLocal(millis), duration) * duration;
    if (bucket != lastBucket) {
      lastPath = Folders.safePath(format.print(zone.convertLocalToUTC(bucket, false)));
      lastBucket = bucket;
    }
    return lastPath;
  }
}
