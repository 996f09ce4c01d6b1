package io.winnow.lake.iceberg.upsert;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.winnow.lake.change.ChangeKind;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

class RecentChangesTest {
  private final Random random = new Random(1);

  /** Time moves on, but now and then a clock or a position is far behind, or there is none. */
  private ChangeList.Entry change(int step) {
    return new ChangeList.Entry(
        KeyHash.NONE,
        List.of(ChangeKind.PUT, ChangeKind.DELETE, ChangeKind.TOMBSTONE).get(random.nextInt(3)),
        0,
        0,
        new ChangeTime(near(step), random.nextInt(5) == 0 ? 0 : near(step), near(step)),
        random.nextInt(5) == 0 ? List.of("note") : List.of());
  }

  private long near(int step) {
    return 1L + step - (random.nextInt(4) == 0 ? random.nextInt(1 + step) : 0);
  }

  @Test
  void aLastChangeIsLeftUnreadOnlyWhereTheVerdictIsTheSameWithoutIt() {
    int unread = 0;
    int stale = 0;
    try (RecentChanges recent = new RecentChanges()) {
      long newest = 0;
      for (int step = 0; step < 50_000; step++) {
        ChangeList.Entry change = change(step);
        RecentChanges.Source source =
            new RecentChanges.Source("orders", random.nextInt(2), "g" + random.nextInt(2));
        long number = newest == 0 ? 0 : 1 + random.nextLong(newest);
        Verdict right = Verdict.on(change, source, recent.get(number));
        RecentChanges.Last last = recent.bearingOn(change, number);
        assertEquals(right, Verdict.on(change, source, last), "step " + step);
        if (last == null) unread++;
        if (!right.applies()) stale++;
        if (right.remembered() != null) newest = recent.add(right.remembered());
      }
    }
    assertTrue(unread > 10_000 && stale > 1000, unread + " unread, " + stale + " stale");
  }
}
