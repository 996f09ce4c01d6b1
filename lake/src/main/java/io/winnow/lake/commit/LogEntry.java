package io.winnow.lake.commit;

import io.winnow.lake.store.PendingFile;
import java.util.List;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * An entry of a commit log.
 *
 * @param kind commit, fence, idle, reset or repair; for people who read the log
 * @param before for a commit with files, where a repair goes back to
 */
public record LogEntry(
    String kind,
    String nonce,
    Progress progress,
    @Nullable Progress before,
    List<PendingFile> files) {
  static LogEntry of(String kind, Progress progress) {
    return new LogEntry(kind, UUID.randomUUID().toString(), progress, null, List.of());
  }
}
