package io.winnow.lake.origin;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import io.winnow.format.Documents;
import io.winnow.format.file.ParquetFile;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The footer entry that lists a file's origins.
 *
 * @param order where in the file the mapping from rows to origins is stored; null if the origins'
 *     rows follow each other
 */
record StoredOrigins(
    @JsonProperty("origins") @JsonSetter(contentNulls = Nulls.FAIL) List<Origin> origins,
    @JsonProperty("order") @JsonSetter(nulls = Nulls.SET) @JsonInclude(JsonInclude.Include.NON_NULL)
        StoredOrigins.@Nullable Place order) {
  static final String ENTRY = "winnow.origins";

  /**
   * The version for a sorted file. A reader of version 1 would assume the wrong order and delete
   * the wrong rows.
   */
  private static final int SORTED_VERSION = 2;

  /** A reader of version 2 would take a joined origin for one whole commit. */
  private static final int JOINED_VERSION = 3;

  record Place(@JsonProperty("offset") long offset, @JsonProperty("length") int length) {}

  static StoredOrigins of(ParquetFile file) {
    String stored = file.entries().get(ENTRY);
    String name = file.source().name();
    String entry = name + ": " + ENTRY;
    return stored == null
        ? new StoredOrigins(
            List.of(
                new Origin(
                    name.substring(name.lastIndexOf('/') + 1), file.footer().num_rows, null)),
            null)
        : Documents.bind(
            entry,
            Documents.read(entry, Documents.decompress(entry, stored), JOINED_VERSION),
            StoredOrigins.class);
  }

  String text() {
    boolean isSorted = order != null || origins.stream().anyMatch(origin -> origin.share() != null);
    return Documents.compress(
        Documents.write(
            this,
            origins.stream().anyMatch(OriginJoining::isJoined)
                ? JOINED_VERSION
                : isSorted ? SORTED_VERSION : 1));
  }
}
