package io.winnow.lake.upkeep.remove;

import io.winnow.lake.commit.CommitException;
import io.winnow.lake.commit.CommitLog;
import io.winnow.lake.commit.LoggedFile;
import io.winnow.lake.commit.LostFile;
import io.winnow.lake.commit.PartitionProgress;
import io.winnow.lake.commit.RewindState;
import io.winnow.lake.origin.Origin;
import io.winnow.lake.origin.Partition;
import io.winnow.lake.upkeep.verify.FileParts;
import io.winnow.lake.upkeep.verify.Inventory;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Works out where one partition stood before some commits, from the origins in its files and from
 * the entries that its log still has.
 */
final class RewindPoint {
  private static final Comparator<Origin.Commit> IN_ORDER =
      Comparator.comparingLong(Origin.Commit::time).thenComparingLong(Origin.Commit::next);

  /**
   * A commit with missing files, or a run of commits of which only the ends are known.
   *
   * @param commit for a run, its start is -1 if even that is unknown
   * @param earliest nothing in the gap was committed before this time
   */
  private record Gap(Origin.Commit commit, long earliest) {}

  private final Partition partition;
  private final PartitionProgress now;
  private final List<Inventory.CommitPart> pieces;
  private final List<Origin.Commit> commits = new ArrayList<>();
  private final List<Gap> gaps = new ArrayList<>();

  /** The first removed commit of each generation. */
  private final Map<String, Origin.Commit> firstRemoved = new TreeMap<>();

  /**
   * The commits that pass the test are removed. So is everything after them in their generation,
   * because workers' clocks differ.
   */
  RewindPoint(
      CommitLog log, List<Inventory.CommitPart> pieces, Predicate<Origin.Commit> isRemoved) {
    this.pieces = pieces;
    partition = log.partition();
    now = log.progress();
    findCommits(log);
    commits.stream()
        .filter(isRemoved)
        .forEach(
            commit ->
                firstRemoved.merge(
                    commit.generation(),
                    commit,
                    BinaryOperator.minBy(Comparator.comparingLong(Origin.Commit::next))));
    // After a rollback, the table may have commits whose offsets overlap those in the log.
    for (Origin.Commit commit :
        commits.stream().sorted(Comparator.comparingLong(Origin.Commit::next).reversed()).toList())
      firstRemoved.computeIfPresent(
          commit.generation(),
          (generation, first) ->
              commit.next() > first.from() && commit.start() < first.start() ? commit : first);
  }

  private static List<Object> idOf(Origin.Commit commit) {
    return List.of(commit.generation(), commit.next());
  }

  private void findCommits(CommitLog log) {
    Map<String, NavigableMap<Long, List<Origin.Commit>>> generations =
        new TreeMap<>(Map.of(now.generation(), new TreeMap<>()));
    Function<Origin.Commit, List<Origin.Commit>> filesOf =
        commit ->
            generations
                .computeIfAbsent(commit.generation(), name -> new TreeMap<>())
                .computeIfAbsent(commit.next(), next -> new ArrayList<>());
    pieces.forEach(piece -> filesOf.apply(piece.commit()).add(piece.commit()));
    Map<List<Object>, List<Inventory.CommitPart>> byCommit =
        pieces.stream().collect(Collectors.groupingBy(piece -> idOf(piece.commit())));
    Set<Origin.Commit> runs =
        pieces.stream()
            .filter(piece -> piece.origin().joined() != null)
            .map(piece -> piece.commit().asFile(0, 1))
            .collect(Collectors.toSet());
    for (LoggedFile file : log.retainedFiles())
      for (Origin.Commit logged : file.commits()) {
        if (!logged.source().equals(partition)
            || runs.stream().anyMatch(run -> run.includes(logged))
            || !filesOf.apply(logged).isEmpty()) continue;
        filesOf.apply(logged).add(logged);
        gaps.add(new Gap(logged, logged.time()));
      }
    generations.forEach(
        (generation, chain) -> {
          Origin.Commit last = null;
          for (List<Origin.Commit> files : chain.values()) {
            Origin.Commit commit = files.get(0);
            addRun(generation, last, commit.previous(), commit.previousTime());
            List<Inventory.CommitPart> found = byCommit.get(idOf(commit));
            if (found != null
                && FileParts.of(found).stream().filter(FileParts::isWhole).count() < commit.files())
              gaps.add(new Gap(commit, found.get(0).origin().committedSince()));
            commits.add(commit);
            last = commit;
          }
          if (generation.equals(now.generation()))
            addRun(generation, last, now.lastDataCommitOffset(), now.lastDataCommitTime());
        });
  }

  /**
   * Adds a gap for the unknown commits between a known one and one that ended at this offset and
   * time, if there are any.
   */
  private void addRun(String generation, Origin.@Nullable Commit last, long next, long time) {
    if (next <= (last == null ? -1 : last.next())) return;
    PartitionProgress.FirstCommit first =
        generation.equals(now.generation()) ? now.firstDataCommit() : null;
    long start = last != null ? last.next() : first == null ? -1 : first.offset();
    long earliest = last != null ? last.time() : first == null ? 0 : first.time();
    Origin.Commit run =
        new Origin.Commit(
            partition.topic(),
            partition.number(),
            generation,
            last == null ? -1 : start,
            last == null ? 0 : earliest,
            start,
            next,
            time,
            0,
            0,
            start,
            next - 1);
    commits.add(run);
    gaps.add(new Gap(run, earliest));
  }

  boolean removes(Origin.Commit commit) {
    Origin.Commit first = firstRemoved.get(commit.generation());
    return first != null && commit.next() > first.from();
  }

  private Stream<Gap> removedGaps() {
    return gaps.stream().filter(gap -> removes(gap.commit));
  }

  List<Inventory.CommitPart> removedParts() {
    return pieces.stream().filter(piece -> removes(piece.commit())).toList();
  }

  /** Returns the progress from which the records land again. The log stays marked as rewinding. */
  PartitionProgress progress(long since, List<String> missing, @Nullable LostFile lost) {
    Map<String, Long> cuts = new TreeMap<>();
    firstRemoved.forEach((generation, first) -> cuts.put(generation, first.from()));
    return restart().withRewinding(new RewindState(since, cuts, missing, lost));
  }

  private PartitionProgress restart() {
    return firstRemoved.values().stream()
        .min(IN_ORDER)
        .map(this::before)
        .orElseGet(this::afterLastFile);
  }

  /**
   * A bad deploy may have rejected every record and written no file, so we restart after the last
   * file.
   */
  private PartitionProgress afterLastFile() {
    long offset =
        Math.max(
            now.lastDataCommitOffset(), Objects.requireNonNullElse(now.earliestKafkaOffset(), 0L));
    return now.lastDataCommitOffset() >= 0
            && now.nextOffset() > offset
            && now.totals().counts().rejected() > 0
        ? now.rewoundTo(
            now.generation(), offset, now.lastDataCommitOffset(), now.lastDataCommitTime())
        : now;
  }

  private PartitionProgress before(Origin.Commit first) {
    if (first.previous() >= 0)
      return now.rewoundTo(
          first.generation(), first.previous(), first.previous(), first.previousTime());
    // The first removed commit began a generation, so the offsets were reset at that point or the
    // table started there.
    return commits.stream()
        .filter(commit -> !removes(commit))
        .max(IN_ORDER)
        .map(last -> now.rewoundTo(last.generation(), last.next(), last.next(), last.time()))
        .orElseGet(() -> now.rewoundTo(first.generation(), first.start(), -1, 0));
  }

  /** Throws if the records could not land again, or would then be in the table twice. */
  void check(Inventory inventory, String otherwise) {
    if (firstRemoved.values().stream().anyMatch(first -> first.start() < 0))
      throw new CommitException(
          partition,
          "its first files are gone, and nothing says at which offset they began. " + otherwise);
    long from = restart().nextOffset();
    commits.stream()
        .filter(this::removes)
        .mapToLong(commit -> Math.max(from, commit.start()))
        .filter(start -> now.earliestKafkaOffset() != null && start < now.earliestKafkaOffset())
        .min()
        .ifPresent(
            offset -> {
              throw new CommitException(
                  partition,
                  "Kafka no longer has offset "
                      + offset
                      + ", so its records could not land again. "
                      + otherwise);
            });
    if (removedGaps().anyMatch(gap -> inventory.changedByOthersSince(gap.earliest)))
      throw new CommitException(
          partition,
          "another program may have rewritten files of its commits since then, so their rows cannot be told from others. "
              + otherwise);
  }

  /** Returns the time of a removed commit from which rows may have been deleted on purpose. */
  OptionalLong withRemovedRows(Inventory inventory) {
    return Stream.concat(
            removedParts().stream()
                .filter(
                    piece ->
                        piece.origin().deleted() > 0
                            || piece.expired()
                            || inventory.hasDeletes(piece.key()))
                .map(Inventory.CommitPart::commit),
            removedGaps()
                .filter(gap -> inventory.hasRemovedRowsSince(gap.earliest))
                .map(Gap::commit))
        .mapToLong(Origin.Commit::time)
        .min();
  }

  /** Whether the records of a lost file that started at this offset land again. */
  boolean landsAgain(long offset) {
    return removedGaps()
        .anyMatch(gap -> gap.commit.start() <= offset && offset < gap.commit.next());
  }

  boolean landsLostRecords() {
    return removedGaps().findAny().isPresent();
  }

  /** Whether a commit since this time has missing files and is not removed. */
  boolean leavesGapSince(long time) {
    return gaps.stream().anyMatch(gap -> !removes(gap.commit) && gap.commit.time() >= time);
  }
}
