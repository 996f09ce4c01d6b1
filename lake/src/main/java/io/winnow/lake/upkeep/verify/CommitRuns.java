package io.winnow.lake.upkeep.verify;

import io.winnow.lake.origin.Origin;
import io.winnow.lake.origin.OriginChecksum;
import io.winnow.lake.origin.OriginJoining;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/**
 * Makes joined origins look like ordinary ones. A joined origin has rows of several commits, whose
 * other rows may be in other files. So all parts whose offsets overlap become the files of one
 * commit, which lacks a file unless their checksums add up.
 */
final class CommitRuns {
  private CommitRuns() {}

  /** Returns one partition's parts, with each run that has a joined origin as one commit. */
  static List<Inventory.CommitPart> asCommits(List<Inventory.CommitPart> parts) {
    if (parts.stream().allMatch(part -> part.origin().joined() == null)) return parts;
    List<Inventory.CommitPart> all = new ArrayList<>();
    List<Inventory.CommitPart> run = new ArrayList<>();
    long end = 0;
    for (Inventory.CommitPart part :
        parts.stream()
            .sorted(
                Comparator.comparing((Inventory.CommitPart one) -> one.commit().generation())
                    .thenComparingLong(one -> one.commit().from()))
            .toList()) {
      if (!run.isEmpty()
          && (part.commit().from() >= end
              || !part.commit().generation().equals(run.get(0).commit().generation()))) {
        all.addAll(asCommit(run));
        run = new ArrayList<>();
      }
      end = run.isEmpty() ? part.commit().next() : Math.max(end, part.commit().next());
      run.add(part);
    }
    all.addAll(asCommit(run));
    return all;
  }

  private static List<Inventory.CommitPart> asCommit(List<Inventory.CommitPart> run) {
    List<Origin> origins = run.stream().map(Inventory.CommitPart::origin).toList();
    if (origins.stream().allMatch(origin -> origin.joined() == null)) return run;
    Origin.Commit span = OriginJoining.span(origins);
    Origin.Joined joined =
        new Origin.Joined(
            origins.stream().mapToLong(Origin::committedSince).min().orElseThrow(),
            origins.stream().mapToLong(OriginChecksum::of).sum());
    int files =
        run.size()
            + (joined.checksum() == OriginChecksum.between(span.previous(), span.next()) ? 0 : 1);
    List<Inventory.CommitPart> parts = new ArrayList<>();
    for (Inventory.CommitPart part : run) {
      Origin own = part.origin();
      parts.add(
          new Inventory.CommitPart(
              part.key(),
              new Origin(
                  own.name(),
                  own.rows(),
                  span.asFile(parts.size(), files),
                  own.times(),
                  own.timesOfField(),
                  own.deleted(),
                  null,
                  joined),
              part.expired()));
    }
    return parts;
  }
}
