package io.winnow.lake.commit;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import com.fasterxml.jackson.core.type.TypeReference;
import io.winnow.format.Documents;
import io.winnow.lake.origin.Origin;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.stream.IntStream;

/**
 * One entry of a topic's log, as it is stored. The parts that grow with the number of partitions
 * are compressed, and decoded only when they are needed.
 *
 * @param kind start, commit, claim, fence, reset, repair or rewind; it is only for people who read
 *     the log
 * @param logId distinguishes this log from an earlier log of the same topic
 * @param published the number up to which all entries are known to be published, and may be pruned
 * @param origins the origins of each file
 * @param partitions the state of every partition after this entry
 */
record TopicEntry(
    @JsonProperty("kind") String kind,
    @JsonProperty("nonce") String nonce,
    @JsonProperty("previous") String previous,
    @JsonProperty("log") String logId,
    @JsonProperty("published") long published,
    @JsonProperty("files") @JsonSetter(contentNulls = Nulls.FAIL) List<CommittedFile> files,
    @JsonProperty("origins") String origins,
    @JsonProperty("partitions") String partitions) {
  private static final int VERSION = 1;

  /** The state of a log before its first entry. */
  static final TopicEntry NONE = new TopicEntry("none", "", "", "", 0, List.of(), "", "");

  /**
   * One partition's state.
   *
   * @param epoch the nonce of the last entry that changed the partition. An entry may change it
   *     again only if its writer has seen that one.
   * @param since the number of the entry with the partition's last reset, rewind or repair, or of
   *     its first entry
   */
  record Slot(
      @JsonProperty("epoch") String epoch,
      @JsonProperty("since") long since,
      @JsonProperty("progress") PartitionProgress progress) {}

  /**
   * Returns the entry that follows this one. The files' keys become relative to the topics folder.
   */
  TopicEntry next(
      String nextKind,
      String nextNonce,
      long publishedNow,
      List<LoggedFile> added,
      Map<Integer, Slot> slots,
      String topicsDir) {
    return new TopicEntry(
        nextKind,
        nextNonce,
        nonce,
        logId.isEmpty() ? PublishProgress.newId() : logId,
        Math.max(published, publishedNow),
        added.stream().map(file -> file.file().relativeTo(topicsDir)).toList(),
        Documents.compress(Documents.text(added.stream().map(TopicEntry::originsOf).toList())),
        Documents.compress(Documents.text(slots)));
  }

  /** The entry has the file's name already, and only its footer needs the event times. */
  private static List<Origin> originsOf(LoggedFile file) {
    return file.origins().stream()
        .map(origin -> new Origin("", origin.rows(), origin.commit()))
        .toList();
  }

  NavigableMap<Integer, Slot> slots(String url) {
    return decode(url, partitions, new TypeReference<TreeMap<Integer, Slot>>() {});
  }

  List<LoggedFile> loggedFiles(String url, String topicsDir) {
    if (files.isEmpty()) return List.of();
    List<List<Origin>> all = decode(url, origins, new TypeReference<List<List<Origin>>>() {});
    return Documents.interpret(
        url,
        () ->
            IntStream.range(0, files.size())
                .mapToObj(i -> new LoggedFile(files.get(i).resolvedIn(topicsDir), all.get(i)))
                .toList());
  }

  private static <T> T decode(String url, String compressed, TypeReference<T> type) {
    return Documents.interpret(
        url, () -> Documents.JSON.readValue(Documents.decompress(url, compressed), type));
  }

  TopicEntry withoutStatistics() {
    return new TopicEntry(
        kind,
        nonce,
        previous,
        logId,
        published,
        files.stream().map(CommittedFile::withoutStatistics).toList(),
        origins,
        partitions);
  }

  String text() {
    return Documents.write(this, VERSION);
  }

  static TopicEntry parse(String url, String text) {
    return Documents.bind(url, Documents.read(url, text, VERSION), TopicEntry.class);
  }
}
