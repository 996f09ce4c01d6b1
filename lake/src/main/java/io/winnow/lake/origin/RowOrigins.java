package io.winnow.lake.origin;

import io.winnow.format.Documents;
import io.winnow.format.FormatException;
import io.winnow.format.file.FileAssembler;
import io.winnow.format.file.ParquetFile;
import io.winnow.format.stitch.FooterExtras;
import io.winnow.format.stitch.MergeInputs;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntSupplier;
import java.util.function.Predicate;

/**
 * Maps each row of a file to its origin. The origins' rows follow each other in a merged file, and
 * are mixed in a sorted one and in one that partitions have shared.
 */
public final class RowOrigins implements FooterExtras {
  private final List<Origin> origins;
  private final OriginRuns runs;

  RowOrigins(List<Origin> origins, OriginRuns runs) {
    this.origins = origins;
    this.runs = runs;
  }

  /**
   * Reads the mapping from a file, and throws if the file does not have the rows that were
   * committed.
   */
  public static RowOrigins of(ParquetFile file) {
    List<Origin> origins = Origin.ofVerified(file);
    StoredOrigins.Place place = StoredOrigins.of(file).order();
    if (place == null) {
      OriginRuns runs = new OriginRuns();
      for (int i = 0; i < origins.size(); i++) runs.add(i, Math.toIntExact(origins.get(i).rows()));
      return new RowOrigins(origins, runs);
    }
    byte[] stored = file.read(place.offset(), place.length());
    return FormatException.guard(
        file.source().name(),
        () ->
            Documents.interpret(
                "its order of origins",
                () -> {
                  OriginRuns runs = OriginRuns.decompress(stored, file.footer().num_rows);
                  long[] rows = new long[origins.size()];
                  runs.forEach((origin, start, count) -> rows[origin] += count);
                  if (!Arrays.equals(rows, origins.stream().mapToLong(Origin::rows).toArray()))
                    throw new FormatException(
                        "its order of origins does not have the rows that they do");
                  return new RowOrigins(origins, runs);
                }));
  }

  /**
   * Returns the mapping for the output of a merge that keeps the order of its rows, with at most
   * about this many origins.
   */
  public static RowOrigins of(MergeInputs merge, int limit) {
    RowOrigins all = new RowOrigins(new ArrayList<>(), new OriginRuns());
    long joinAt = 4L * limit;
    for (int input = 0; input < merge.inputs().size(); input++) {
      all.append(of(merge.inputs().get(input)).without(merge.droppedOf(input), origin -> false));
      // We join now and then on the way, because all inputs' origins together may not fit in
      // memory.
      if (all.origins.size() < joinAt) continue;
      all = all.joinedTo(limit);
      joinAt = 4L * Math.max(limit, all.origins.size());
    }
    return all.joinedTo(limit);
  }

  private void append(RowOrigins more) {
    more.runs.forEach((origin, start, count) -> runs.add(origins.size() + origin, count));
    origins.addAll(more.origins);
  }

  /**
   * Returns the mapping with {@link OriginJoining joined} origins, if it has more than this many.
   */
  public RowOrigins joinedTo(int limit) {
    if (origins.size() <= limit) return this;
    List<Origin> joined = new ArrayList<>();
    int[] places = new int[origins.size()];
    for (List<Integer> indexes : OriginJoining.plan(origins, limit)) {
      indexes.forEach(index -> places[index] = joined.size());
      joined.add(OriginJoining.join(indexes.stream().map(origins::get).toList()));
    }
    OriginRuns fewer = new OriginRuns();
    runs.forEach((origin, start, count) -> fewer.add(places[origin], count));
    return new RowOrigins(joined, fewer);
  }

  /** Returns how many rows of each origin lie before a row. */
  public long[] countsBefore(long row) {
    long[] counts = new long[origins.size()];
    runs.forEach(
        (origin, start, count) -> counts[origin] += Math.max(0, Math.min(count, row - start)));
    return counts;
  }

  /** Returns the first rows of each origin, given how many. */
  public BitSet firstRows(long[] counts) {
    long[] left = counts.clone();
    BitSet rows = new BitSet();
    runs.forEach(
        (origin, start, count) -> {
          int taken = (int) Math.min(count, left[origin]);
          rows.set(start, start + taken);
          left[origin] -= taken;
        });
    return rows;
  }

  /** Returns the mapping for a file that does not record where its rows came from. */
  public static RowOrigins unknown(long rows) {
    OriginRuns runs = new OriginRuns();
    runs.add(0, Math.toIntExact(rows));
    return new RowOrigins(List.of(new Origin("", rows, null)), runs);
  }

  /** Records the origin of each row while a file is written. */
  public static final class Recorder {
    private final OriginRuns runs = new OriginRuns();

    /** Adds a row, given its origin's index. */
    public void add(int origin) {
      runs.add(origin, 1);
    }

    public long retainedBytes() {
      return runs.retainedBytes();
    }

    public RowOrigins finish(List<Origin> origins) {
      return new RowOrigins(origins, runs);
    }
  }

  public List<Origin> origins() {
    return origins;
  }

  IntSupplier originOfEachRow() {
    return runs.rows();
  }

  public BitSet rowsOf(Predicate<Origin> isWanted) {
    List<Boolean> wanted = origins.stream().map(isWanted::test).toList();
    BitSet rows = new BitSet();
    runs.forEach((origin, start, count) -> rows.set(start, start + count, wanted.get(origin)));
    return rows;
  }

  /**
   * Returns the mapping without some rows. The rows in the bit set are counted as deleted. The
   * origins that match the predicate are dropped entirely.
   */
  public RowOrigins without(BitSet deleted, Predicate<Origin> isRemoved) {
    List<Origin> kept = new ArrayList<>();
    int[] places = new int[origins.size()];
    for (int i = 0; i < places.length; i++) {
      places[i] = isRemoved.test(origins.get(i)) ? -1 : kept.size();
      if (places[i] >= 0) kept.add(origins.get(i));
    }
    OriginRuns left = new OriginRuns();
    runs.forEach(
        (origin, start, count) -> {
          if (places[origin] < 0) return;
          int deletedCount = deleted.get(start, start + count).cardinality();
          if (deletedCount > 0)
            kept.set(places[origin], kept.get(places[origin]).without(deletedCount));
          left.add(places[origin], count - deletedCount);
        });
    return new RowOrigins(kept, left);
  }

  @Override
  public Map<String, String> writeTo(FileAssembler out) {
    AtomicInteger highest = new AtomicInteger();
    AtomicBoolean isMixed = new AtomicBoolean();
    runs.forEach(
        (origin, start, count) -> {
          if (origin < highest.getAndAccumulate(origin, Math::max)) isMixed.set(true);
        });
    if (!isMixed.get()) return Origin.entries(origins);
    byte[] order = runs.compressed();
    return Origin.entries(
        new StoredOrigins(
            origins, new StoredOrigins.Place(out.write(order, order.length), order.length)));
  }
}
