package io.winnow.lake.iceberg.publish;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import io.winnow.format.Documents;
import io.winnow.lake.iceberg.catalog.LoadedTable;
import java.util.Map;
import java.util.TreeMap;

/**
 * How far each of a topic's logs has been published to one table. This is a property of the table,
 * which is set by the commit that adds the files, and outlives all snapshots.
 *
 * @param logs by their ids
 */
record Marks(
    @JsonProperty("logs") @JsonSetter(contentNulls = Nulls.FAIL) Map<String, Marks.Mark> logs) {
  /**
   * The last commit that was published, by its entry's number and the offset after it.
   *
   * @param takenBack whether that was only to be taken back, after a file was lost
   */
  record Mark(
      @JsonProperty("connector") String connector,
      @JsonProperty("partition") int partition,
      @JsonProperty("generation") String generation,
      @JsonProperty("entry") long entry,
      @JsonProperty("next") long next,
      @JsonProperty("takenBack")
          @JsonSetter(nulls = Nulls.AS_EMPTY)
          @JsonInclude(JsonInclude.Include.NON_DEFAULT)
          boolean takenBack) {
    boolean isOfSameRecords(Mark other) {
      return connector.equals(other.connector)
          && partition == other.partition
          && generation.equals(other.generation);
    }
  }

  static String property(String topic) {
    return "winnow.published." + topic;
  }

  /** The result may be changed. */
  static Marks of(LoadedTable table, String topic) {
    String text = table.metadata().properties().get(property(topic));
    String name = "the property " + property(topic) + " of " + table.name();
    return new Marks(
        text == null
            ? new TreeMap<>()
            : new TreeMap<>(Documents.bind(name, Documents.read(name, text), Marks.class).logs));
  }

  long entry(String log) {
    Mark mark = logs.get(log);
    return mark == null ? 0 : mark.entry;
  }

  String text() {
    return Documents.write(this, 1);
  }
}
