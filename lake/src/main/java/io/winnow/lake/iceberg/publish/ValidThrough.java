package io.winnow.lake.iceberg.publish;

import io.winnow.lake.iceberg.catalog.LoadedTable;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeParseException;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A snapshot's watermark, under the name and in the form that Apache's sink gives it. */
final class ValidThrough {
  private static final String NAME = "kafka.connect.valid-through-ts";

  private ValidThrough() {}

  /**
   * The entry for a summary. There is none if it would go back, as that of a stalled task or after
   * a rewind may.
   */
  static Map<String, String> entry(LoadedTable table, @Nullable Long watermark) {
    if (watermark == null) return Map.of();
    OffsetDateTime time = Instant.ofEpochMilli(watermark).atOffset(ZoneOffset.UTC);
    return table.metadata().snapshots().stream()
            .map(snapshot -> snapshot.summary().get(NAME))
            .filter(Objects::nonNull)
            .anyMatch(earlier -> isAfter(earlier, time))
        ? Map.of()
        : Map.of(NAME, time.toString());
  }

  private static boolean isAfter(String earlier, OffsetDateTime time) {
    try {
      return OffsetDateTime.parse(earlier).isAfter(time);
    } catch (DateTimeParseException e) {
      // Another program has written this, and it must not stop the publishing.
      return false;
    }
  }
}
