package io.winnow.format.page;

/** Steps through a chunk's levels a page at a time. Pages end where rows do. */
final class PageCutter {
  private final Levels levels;
  private final int maxDef;
  private int startRun;
  private int startOffset;
  private int run;
  private int offset;
  private int entries;
  private int value;
  private long row;

  PageCutter(Levels levels, int maxDef) {
    this.levels = levels;
    this.maxDef = maxDef;
  }

  boolean hasNext() {
    return run < levels.runs();
  }

  int entries() {
    return entries;
  }

  int endValue() {
    return value;
  }

  long endRow() {
    return row;
  }

  /** Takes at least one row, and stops at the first row past either limit. */
  void next(int maxRows, int valueLimit) {
    startRun = run;
    startOffset = offset;
    entries = 0;
    int rows = 0;
    while (hasNext()) {
      int take = levels.count(run) - offset;
      boolean present = levels.def(run) == maxDef;
      if (levels.rep(run) == 0) {
        if (rows > 0 && (rows >= maxRows || value >= valueLimit)) break;
        take =
            Math.max(
                1, Math.min(take, Math.min(maxRows - rows, present ? valueLimit - value : take)));
        rows += take;
      }
      entries += take;
      value += present ? take : 0;
      offset += take;
      if (offset == levels.count(run)) {
        run++;
        offset = 0;
      }
    }
    row += rows;
  }

  void copyLevels(boolean repetition, RunEncoder out) {
    int left = entries;
    for (int i = startRun, skip = startOffset; left > 0; i++, skip = 0) {
      int count = Math.min(left, levels.count(i) - skip);
      out.put(repetition ? levels.rep(i) : levels.def(i), count);
      left -= count;
    }
  }
}
