package io.winnow.lake.upkeep.remove;

import io.winnow.lake.commit.Origin;
import io.winnow.lake.commit.Progress;
import io.winnow.lake.commit.RewindState;
import io.winnow.lake.upkeep.verify.Inventory;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.function.BinaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Where one partition stood at a time, going by the commits that its files came from. */
final class RewindPoint {
  private static final Comparator<Origin.Commit> IN_ORDER =
      Comparator.comparingLong(Origin.Commit::time).thenComparingLong(Origin.Commit::next);

  private final Progress now;
  private final List<Inventory.Piece> pieces;
  private final RewindState rewinding;

  /** The first commit of each generation that is taken back. */
  private final Map<String, Origin.Commit> firsts = new TreeMap<>();

  RewindPoint(Progress now, List<Inventory.Piece> pieces, long since) {
    this.now = now;
    this.pieces = pieces;
    // Workers' clocks differ, so all that follows a commit in its generation goes with it.
    commits()
        .filter(commit -> commit.time() >= since)
        .forEach(
            commit ->
                firsts.merge(
                    commit.generation(),
                    commit,
                    BinaryOperator.minBy(Comparator.comparingLong(Origin.Commit::next))));
    Map<String, Long> cuts = new TreeMap<>();
    firsts.forEach((generation, first) -> cuts.put(generation, first.start()));
    rewinding = new RewindState(since, cuts);
  }

  private Stream<Origin.Commit> commits() {
    return pieces.stream().map(Inventory.Piece::commit);
  }

  List<Inventory.Piece> takenBack() {
    return pieces.stream().filter(piece -> rewinding.takesBack(piece.commit())).toList();
  }

  /** The progress from which the records land again. */
  Progress progress() {
    Origin.Commit first = firsts.values().stream().min(IN_ORDER).orElse(null);
    return (first == null ? afterLastFile() : before(first)).withRewinding(rewinding);
  }

  /** A bad deploy may have rejected every record, and made no file. */
  private Progress afterLastFile() {
    long offset = Math.max(now.filed(), Objects.requireNonNullElse(now.earliest(), 0L));
    return now.filed() >= 0 && now.next() > offset && now.totals().counts().rejected() > 0
        ? now.rewound(now.generation(), offset, now.filed(), now.filedAt())
        : now;
  }

  private Progress before(Origin.Commit first) {
    if (first.previous() >= 0)
      return now.rewound(
          first.generation(), first.previous(), first.previous(), first.previousTime());
    // Offsets were set since that time, or the table began then.
    return commits()
        .filter(commit -> !rewinding.takesBack(commit))
        .max(IN_ORDER)
        .map(last -> now.rewound(last.generation(), last.next(), last.next(), last.time()))
        .orElseGet(() -> now.rewound(first.generation(), first.start(), -1, 0));
  }

  /** The least offset that must be read again, if Kafka is known to have lost it. */
  OptionalLong lostToKafka() {
    long from = progress().next();
    return takenBack().stream()
        .mapToLong(piece -> Math.max(from, piece.commit().start()))
        .filter(start -> now.earliest() != null && start < now.earliest())
        .min();
  }

  /** Whether every file of every commit since that time has been found. */
  boolean isWhole() {
    Map<List<Object>, List<Origin.Commit>> byCommit =
        takenBack().stream()
            .map(Inventory.Piece::commit)
            .collect(Collectors.groupingBy(commit -> List.of(commit.generation(), commit.next())));
    return (now.filedAt() < rewinding.since()
            || byCommit.containsKey(List.of(now.generation(), now.filed())))
        && byCommit.values().stream()
            .allMatch(
                files -> {
                  Origin.Commit commit = files.get(0);
                  return files.size() >= commit.files()
                      && (commit.previousTime() < rewinding.since()
                          || byCommit.containsKey(List.of(commit.generation(), commit.previous())));
                });
  }
}
