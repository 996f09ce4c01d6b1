package io.winnow.lake.compat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.nio.ByteBuffer;

/** Upgrades what format version 3 stored for tables with a key. */
public final class OldUpserts {
  /** An entry starts with its key's hash and its kind. */
  private static final int FIXED_BYTES = 13;

  private static final int VARINTS_AFTER_TIME = 5;

  private OldUpserts() {}

  /**
   * Returns the entries of a change list in today's encoding. A list of version 1 did not store the
   * source's commit order, so each entry gets a zero, which means that the order is unknown.
   */
  public static ByteBuffer upgradeEntries(JsonNode header, ByteBuffer entries) {
    if (header.path("version").asInt() > 1) return entries;
    int count = header.path("count").asInt();
    ByteBuffer upgraded = ByteBuffer.allocate(entries.remaining() + count);
    for (int entry = 0; entry < count; entry++) {
      for (int i = 0; i < FIXED_BYTES; i++) upgraded.put(entries.get());
      copyVarint(entries, upgraded);
      upgraded.put((byte) 0);
      for (int i = 0; i < VARINTS_AFTER_TIME; i++) copyVarint(entries, upgraded);
    }
    return upgraded.flip();
  }

  /**
   * Upgrades the header of a change list in place, and returns it. Before version 3, a list had one
   * partition.
   */
  public static ObjectNode upgradeHeader(ObjectNode header) {
    if (!header.has("parts")) {
      ObjectNode part = header.deepCopy().retain("partition", "generation", "next");
      header.putArray("parts").add(part);
    }
    return header;
  }

  private static void copyVarint(ByteBuffer from, ByteBuffer to) {
    byte next;
    do {
      next = from.get();
      to.put(next);
    } while (next < 0);
  }

  /**
   * Upgrades the record of a truncation in place, and returns it. Version 1 did not say which Kafka
   * partition it came from, so it gets a partition that matches none.
   */
  public static ObjectNode upgradeTruncation(ObjectNode truncation) {
    if (!truncation.has("source"))
      truncation.putObject("source").put("topic", "").put("partition", -1).put("generation", "");
    return truncation;
  }
}
