package io.winnow.lake.iceberg.upsert;

import io.winnow.lake.change.ChangeKind;
import io.winnow.lake.iceberg.upsert.RecentChanges.Last;
import io.winnow.lake.iceberg.upsert.RecentChanges.Source;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Whether a change takes effect, given its key's last. Within a Kafka partition the later offset
 * wins, unless the source's positions show an event that was sent again. Across partitions those
 * positions decide, or else Kafka's timestamps.
 *
 * @param remembered what the key's last change is afterwards; null if it stays as it was
 */
record Verdict(boolean applies, @Nullable Last remembered) {
  static Verdict on(ChangeList.Entry change, Source source, @Nullable Last given) {
    // Whoever has set a partition's offsets wants its records to land again.
    Last last =
        given != null
                && !given.source().equals(source)
                && given.source().partition() == source.partition()
                && given.source().topic().equals(source.topic())
            ? null
            : given;
    boolean isSameSource = last != null && last.source().equals(source);
    if (last != null
        && change.kind() == ChangeKind.TOMBSTONE
        && (last.expectsTombstone() || last.kind() == ChangeKind.DELETE))
      return new Verdict(
          !last.expectsTombstone(), last.expectsTombstone() ? expecting(last, false) : null);
    if (last != null
        && (!isSameSource || change.at().bothHavePositions(last.at()))
        && change.at().isBefore(last.at())) {
      boolean isDelete = change.kind() == ChangeKind.DELETE;
      return new Verdict(
          false, isDelete == last.expectsTombstone() ? null : expecting(last, isDelete));
    }
    List<String> inherited =
        last != null && isSameSource && !change.unsent().isEmpty()
            ? change.unsent().stream().filter(last.inherited()::contains).toList()
            : change.unsent();
    return new Verdict(true, new Last(change.kind(), change.at(), source, inherited, false));
  }

  private static Last expecting(Last last, boolean tombstone) {
    return new Last(last.kind(), last.at(), last.source(), last.inherited(), tombstone);
  }
}
