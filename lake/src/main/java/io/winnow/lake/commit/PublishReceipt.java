package io.winnow.lake.commit;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import io.winnow.format.Documents;
import io.winnow.lake.store.ObjectStore;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Tells a topic's tasks which of their commits have reached all their tables. It is overwritten
 * without a condition, which is safe because an outdated receipt only confirms less.
 *
 * @param logs the entry number up to which commits are published, for each partition's {@link
 *     PublishProgress#logId} and for the id of the topic's log
 * @param waiting the partitions with an update that waits for a row from another partition
 * @param watermark the watermark that the publisher last knew; it is only for metrics and for
 *     people
 */
public record PublishReceipt(
    @JsonProperty("logs") @JsonSetter(contentNulls = Nulls.FAIL) Map<String, Long> logs,
    @JsonProperty("waiting") @JsonSetter(nulls = Nulls.AS_EMPTY, contentNulls = Nulls.FAIL)
        Set<Integer> waiting,
    @JsonProperty("watermark") @JsonSetter(nulls = Nulls.SET) @Nullable Long watermark) {
  public static final PublishReceipt NONE = new PublishReceipt(Map.of(), Set.of(), null);

  private static String key(String topicsDir, String topic) {
    return topicsDir + "_winnow/published/" + topic + ".json";
  }

  public static PublishReceipt load(ObjectStore store, String topicsDir, String topic) {
    String key = key(topicsDir, topic);
    byte[] bytes = store.get(key);
    return bytes == null
        ? NONE
        : Documents.bind(
            store.url(key),
            Documents.read(store.url(key), new String(bytes, UTF_8)),
            PublishReceipt.class);
  }

  public void save(ObjectStore store, String topicsDir, String topic) {
    store.put(key(topicsDir, topic), Documents.write(this, 1).getBytes(UTF_8));
  }

  /**
   * Returns the entry number up to which a log is published, according to this receipt or to the
   * log itself.
   */
  public long publishedEntry(PublishProgress log) {
    return Math.max(log.publishedEntry(), logs.getOrDefault(log.logId(), 0L));
  }

  /** Returns this receipt with more commits confirmed. */
  public PublishReceipt with(Map<String, Long> more) {
    Map<String, Long> all = new TreeMap<>(logs);
    more.forEach((log, number) -> all.merge(log, number, Math::max));
    return new PublishReceipt(all, waiting, watermark);
  }
}
