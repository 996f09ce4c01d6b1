package io.winnow.lake.commit;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.winnow.format.Documents;
import java.util.List;
import org.apache.commons.lang3.StringUtils;

/**
 * Reads a log entry of version 1, which listed bare uploads and counted nothing, as one of today's.
 */
final class FirstLogVersion {
  private FirstLogVersion() {}

  /** Changes the document in place. */
  static ObjectNode upgrade(ObjectNode entry, String topicsDir, Partition partition) {
    entry.put("previous", "").set("counts", Documents.JSON.valueToTree(Counts.NONE));
    for (String name : List.of("progress", "before")) {
      if (!(entry.get(name) instanceof ObjectNode progress)) continue;
      progress
          .put("settings", "")
          .set(
              "totals",
              Documents.JSON.valueToTree(Progress.Totals.from(progress.path("filed").asLong())));
      // Version 1 searched for other sinks' files until it had seen a record.
      if (!progress.has("last") && progress.path("taken").isEmpty()) progress.remove("taken");
    }
    JsonNode uploads = entry.required("files");
    ArrayNode files = entry.putArray("files");
    for (JsonNode upload : uploads) {
      String key =
          relative(
              upload.required("key").asText(),
              topicsDir,
              partition,
              entry.at("/progress/routed").asBoolean());
      ((ObjectNode) upload).put("key", key);
      if (FileName.of(key).filter(FileName::sibling).isPresent()) {
        files.required(files.size() - 1).withArrayProperty("siblings").add(upload);
      } else {
        String path = StringUtils.substringBeforeLast(key, "/");
        ObjectNode file =
            files
                .addObject()
                .put("table", StringUtils.substringBefore(path, "/"))
                .put("folder", StringUtils.substringAfter(path, "/"));
        file.set("data", upload);
        file.putArray("siblings");
      }
    }
    return entry;
  }

  /**
   * Version 1 stored whole keys. In a copy that lies elsewhere, the table's name shows the place.
   */
  private static String relative(
      String key, String topicsDir, Partition partition, boolean routed) {
    String table = routed ? "" : partition.topic() + "/";
    if (key.startsWith(topicsDir + table)) return key.substring(topicsDir.length());
    return key.substring(Math.max(0, ("/" + key).indexOf("/" + partition.topic() + "/")));
  }
}
