package io.winnow.lake.iceberg.upsert;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.winnow.format.Documents;
import io.winnow.format.FormatException;
import io.winnow.format.page.Bytes;
import io.winnow.lake.change.ChangeKind;
import io.winnow.lake.change.ChangeTime;
import io.winnow.lake.change.KeyHash;
import io.winnow.lake.commit.CommittedFile;
import io.winnow.lake.compat.OldUpserts;
import io.winnow.lake.origin.FileName;
import io.winnow.lake.origin.Origin;
import io.winnow.lake.store.NumberedLog;
import io.winnow.lake.store.ObjectStore;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.function.BiConsumer;
import java.util.zip.CRC32C;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.math.NumberUtils;

/**
 * What one commit does to one table, key by key, with each partition's changes in offset order. The
 * manual's page on the storage format describes its bytes.
 */
public final class ChangeList {
  static final String FOLDER = "_winnow/changes/";
  private static final int VERSION = 3;

  /**
   * Marks the kind of an entry whose partition differs from the previous entry's, and follows as a
   * varint.
   */
  private static final int NEW_PARTITION = 0x40;

  private static final int MAX_SOURCES = 2;
  private static final int GROUP = 32;
  private static final List<ChangeKind> KINDS = List.of(ChangeKind.values());

  /**
   * Identifies the commit.
   *
   * @param table the table's UUID; empty if the table had no key yet
   * @param parts the partitions that have changes
   * @param unsent the distinct sets of fields that its rows lack; the first set is empty
   * @param sources up to two of the source tables that its changes came from
   */
  record Header(
      @JsonProperty("table") String table,
      @JsonProperty("connector") String connector,
      @JsonProperty("topic") String topic,
      @JsonProperty("parts") List<Part> parts,
      @JsonProperty("count") int count,
      @JsonProperty("unsent") List<List<String>> unsent,
      @JsonProperty("sources") @JsonSetter(nulls = Nulls.AS_EMPTY) List<String> sources) {}

  /** One partition of the commit, with the offset after it. */
  record Part(
      @JsonProperty("partition") int partition,
      @JsonProperty("generation") String generation,
      @JsonProperty("next") long next) {}

  /**
   * One change. For a put, {@code file} is an index among the commit's files and {@code row} is the
   * position there. Otherwise both are unused.
   */
  public record Entry(
      KeyHash key, ChangeKind kind, int file, int row, ChangeTime at, List<String> unsent) {}

  final Header header;
  private final ByteBuffer encodedEntries;

  private ChangeList(String url, byte[] bytes) {

    if (bytes.length < 8
        || Bytes.intAt(bytes, bytes.length - 4) != checksum(bytes, bytes.length - 4))
      throw new FormatException(url + " is damaged");
    int start = 4 + Bytes.intAt(bytes, 0);
    ObjectNode json = Documents.read(url, new String(bytes, 4, start - 4, UTF_8), VERSION);
    encodedEntries = OldUpserts.upgradeEntries(json, ByteBuffer.wrap(bytes).position(start));
    header = Documents.bind(url, OldUpserts.upgradeHeader(json), Header.class);
  }

  static Optional<ChangeList> read(ObjectStore store, String key) {
    return Optional.ofNullable(store.get(key)).map(bytes -> new ChangeList(store.url(key), bytes));
  }

  /** Whether a committed file is a change list. */
  public static boolean isChangeList(CommittedFile file) {
    return changesIn(file) > 0;
  }

  public static long changesIn(CommittedFile file) {
    return requireNonNull(file.iceberg()).file().path("changes").asLong();
  }

  /** Returns how many of the list's rows lack values. */
  public static long incompleteIn(CommittedFile file) {
    return requireNonNull(file.iceberg()).file().path("incomplete").asLong();
  }

  /**
   * Returns the order in which lists were made, as far as it matters for any one partition. A list
   * of format version 3 is named after its first offset, and a later one after an entry of its
   * topic's log.
   */
  static Comparator<String> keyOrder() {
    return Comparator.<String>comparingLong(
            key ->
                NumberedLog.numberOf(
                    StringUtils.substringAfterLast(key, "/").replaceFirst("-.*", ".json")))
        .thenComparingLong(key -> FileName.of(key).map(FileName::start).orElse(0L));
  }

  /** Returns the time of the newest change in a list, which is part of its key. */
  static long newestTime(String key) {
    return NumberUtils.toLong(StringUtils.substringBetween(key, FOLDER, "/"));
  }

  private static int checksum(byte[] bytes, int length) {
    CRC32C crc = new CRC32C();
    crc.update(bytes, 0, length);
    return (int) crc.getValue();
  }

  /**
   * Visits the changes in order, a few of one partition at a time, so that the index can prefetch
   * their keys together.
   */
  void forEachGroup(BiConsumer<RecentChanges.Source, List<Entry>> each) {
    Map<Integer, RecentChanges.Source> sources = new HashMap<>();
    header.parts.forEach(part -> sources.put(part.partition, sourceOf(part)));
    RecentChanges.Source source = sourceOf(header.parts.get(0));
    List<Entry> group = new ArrayList<>(GROUP);
    ByteBuffer in = encodedEntries.duplicate().order(ByteOrder.LITTLE_ENDIAN);
    ChangeTime at = new ChangeTime(0, 0, 0, 0);
    for (int i = 0; i < header.count; i++) {
      KeyHash key = new KeyHash(in.getLong(), in.getInt());
      int kind = in.get();
      if (group.size() == GROUP || (kind >= NEW_PARTITION && !group.isEmpty())) {
        each.accept(source, group);
        group.clear();
      }
      if (kind >= NEW_PARTITION) source = requireNonNull(sources.get((int) zigzag(in)));
      at =
          new ChangeTime(
              at.time() + zigzag(in),
              at.commit() + zigzag(in),
              at.position() + zigzag(in),
              at.sourceTime() + zigzag(in));
      group.add(
          new Entry(
              key,
              KINDS.get(kind & ~NEW_PARTITION),
              (int) zigzag(in),
              (int) zigzag(in),
              at,
              header.unsent.get((int) zigzag(in))));
    }
    if (!group.isEmpty()) each.accept(source, group);
  }

  RecentChanges.Source sourceOf(Part part) {
    return new RecentChanges.Source(header.topic, part.partition, part.generation);
  }

  private static long zigzag(ByteBuffer in) {
    long value = 0;
    for (int shift = 0; ; shift += 7) {
      byte next = in.get();
      value |= (long) (next & 0x7F) << shift;
      if (next >= 0) return (value >>> 1) ^ -(value & 1);
    }
  }

  /** Builds a change list. Only one thread may use it at a time. */
  public static final class Writer {
    private final Bytes entries = new Bytes(256);
    private final Map<List<String>, Integer> unsent = new LinkedHashMap<>(Map.of(List.of(), 0));
    private ChangeTime last = new ChangeTime(0, 0, 0, 0);
    private final List<String> sources = new ArrayList<>(1);
    private int lastPartition = -1;
    private long newest;
    private int count;
    private int incomplete;

    /** Adds a change, and returns its position for {@link #setKey}. */
    public int add(int partition, Entry entry) {
      int place = entries.size();
      entries.writeLong(entry.key.high());
      entries.writeInt(entry.key.low());
      entries.write(KINDS.indexOf(entry.kind) | (partition == lastPartition ? 0 : NEW_PARTITION));
      if (partition != lastPartition) entries.writeZigzag(partition);
      lastPartition = partition;
      entries.writeZigzag(entry.at.time() - last.time());
      entries.writeZigzag(entry.at.commit() - last.commit());
      entries.writeZigzag(entry.at.position() - last.position());
      entries.writeZigzag(entry.at.sourceTime() - last.sourceTime());
      entries.writeZigzag(entry.file);
      entries.writeZigzag(entry.row);
      entries.writeZigzag(
          entry.unsent.isEmpty()
              ? 0
              : unsent.computeIfAbsent(entry.unsent, first -> unsent.size()));
      last = entry.at;
      newest = Math.max(newest, last.time());
      count++;
      if (!entry.unsent.isEmpty()) incomplete++;
      return place;
    }

    /** Records the name of a source table that a change came from. */
    public void addSourceTable(String table) {
      if (sources.size() < MAX_SOURCES && !sources.contains(table)) sources.add(table);
    }

    public void setKey(int place, KeyHash key) {
      ByteBuffer.wrap(entries.array(), place, 12)
          .order(ByteOrder.LITTLE_ENDIAN)
          .putLong(key.high())
          .putInt(key.low());
    }

    /**
     * Estimates the memory in use. A row with missing values counts as much as the publisher will
     * need for it.
     */
    public long retainedBytes() {
      return 2L * entries.array().length + 200L * incomplete;
    }

    /**
     * Returns a new key for the list, relative to the table's home, given the number of its
     * writer's last log entry.
     */
    public String newKey(long lastEntry) {
      return FOLDER
          + newest
          + "/"
          + StringUtils.leftPad(Long.toString(lastEntry), 20, '0')
          + "-"
          + UUID.randomUUID()
          + ".changes";
    }

    /** Returns what the commit log records about the list. */
    public JsonNode summary() {
      return Documents.JSON.createObjectNode().put("changes", count).put("incomplete", incomplete);
    }

    public Bytes finish(String table, String connector, List<Origin.Commit> commits) {
      byte[] header =
          Documents.write(
                  new Header(
                      table,
                      connector,
                      commits.get(0).topic(),
                      commits.stream()
                          .map(
                              commit ->
                                  new Part(commit.partition(), commit.generation(), commit.next()))
                          .toList(),
                      count,
                      List.copyOf(unsent.keySet()),
                      sources),
                  VERSION)
              .getBytes(UTF_8);
      Bytes out = new Bytes(header.length + entries.size() + 8);
      out.writeInt(header.length);
      out.write(header);
      out.write(entries);
      out.writeInt(checksum(out.array(), out.size()));
      return out;
    }
  }
}
