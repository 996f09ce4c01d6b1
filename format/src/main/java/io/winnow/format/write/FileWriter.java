package io.winnow.format.write;

import static java.util.Objects.requireNonNull;

import io.winnow.format.BadRecordException;
import io.winnow.format.avro.AvroInput;
import io.winnow.format.avro.AvroPlan;
import io.winnow.format.column.Buffers;
import io.winnow.format.column.GroupBuffer;
import io.winnow.format.column.MapBuffer;
import io.winnow.format.file.FileAssembler;
import io.winnow.format.file.RecordKeys;
import io.winnow.format.input.Input;
import io.winnow.format.json.JsonInput;
import io.winnow.format.json.JsonPlan;
import io.winnow.format.layout.FileSchema;
import io.winnow.format.layout.Layout;
import io.winnow.format.layout.LayoutJson;
import io.winnow.format.page.Node;
import io.winnow.format.schema.Field;
import io.winnow.format.schema.MapLayout;
import io.winnow.format.schema.MapOf;
import io.winnow.format.schema.Names;
import io.winnow.format.schema.Struct;
import io.winnow.format.schema.Types;
import io.winnow.format.schema.Widen;
import io.winnow.format.settings.WriterSettings;
import io.winnow.format.shred.HotKeys;
import io.winnow.format.shred.KeySketch;
import io.winnow.format.shred.Variants;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Writes one Parquet file. Its first rows wait as they came: they are the sample that hot keys are
 * learned from, and a file that stays small holds no column buffers. Later rows go straight to
 * columns. Used by one thread at a time.
 */
public final class FileWriter {
  private static final long SAMPLE_BYTES = 4 << 20;
  private final WriterSettings settings;
  private final SharedSchema catalog;
  private final FileAssembler out;
  private final RowGroups rowGroups;
  private final RowTypes declared = new RowTypes();
  private final List<List<Input>> sample = new ArrayList<>();
  private @Nullable JsonPlan json;
  private Struct type = Struct.EMPTY;
  private @Nullable CompletableFuture<Struct> claim;
  private @Nullable GroupBuffer buffers;
  private List<List<Field>> shredded = List.of();
  private long rows;
  private long measuredBytes;
  private long unmeasuredBytes;
  // Measuring visits every buffer. In between, a byte of input counts as this many in the buffers.
  private double growth = 2;
  private long sidecarEntries;
  private long residualEntries;

  /** What a finished file holds. The entries are those of shredded maps. */
  public record Summary(
      Struct type,
      long rows,
      long bytes,
      int omittedColumns,
      long sidecarEntries,
      long residualEntries) {}

  public FileWriter(WriterSettings settings, SharedSchema catalog, OutputStream stream) {
    this.settings = settings;
    this.catalog = catalog;
    out = new FileAssembler(stream);
    rowGroups = new RowGroups(settings, out);
  }

  public long rows() {
    return rows;
  }

  public long writtenBytes() {
    return out.position();
  }

  /** The heap that {@link #flush} would free. */
  public long bufferedBytes() {
    return measuredBytes + unmeasuredBytes;
  }

  public long retainedBytes() {
    return 1500 + bufferedBytes() + rowGroups.retainedBytes();
  }

  /**
   * Adds a row, made of the top-level fields of all its parts; only the first part may be JSON.
   *
   * @return empty, or the reason why the row needs a new file
   * @throws BadRecordException if no file could take the row; nothing of it is kept
   */
  public Optional<String> write(List<Input> row) {
    RowTypes.checkJson(row);
    if (!declared.hasSeen(row)) {
      row.forEach(Input::check);
      Optional<String> refusal = admit(row);
      if (refusal.isPresent()) return refusal;
    }
    GroupBuffer columns = buffers;
    if (columns != null) {
      if (!append(row, columns))
        return Optional.of("the schema changed after a row group was written");
    } else {
      row.forEach(Input::check);
      sample.add(row);
    }
    rows++;
    for (int i = 0; i < row.size(); i++)
      unmeasuredBytes += (long) (row.get(i).retainedBytes() * (columns == null ? 1 : growth));
    if (columns == null) {
      if (sample.size() >= settings.sampleRecords
          || bufferedBytes() >= Math.min(SAMPLE_BYTES, settings.rowGroupBytes)) leaveSample(false);
    } else if (unmeasuredBytes
            > Math.max(Math.min(settings.rowGroupBytes / 4, 64 << 10), measuredBytes / 2)
        || bufferedBytes() >= settings.rowGroupBytes + settings.rowGroupBytes / 8) {
      long before = measuredBytes;
      double input = unmeasuredBytes / growth;
      measure(columns);
      growth = Math.max(0.5, Math.min(4, 1.5 * (measuredBytes - before) / input));
      if (measuredBytes >= settings.rowGroupBytes) flush();
    }
    return Optional.empty();
  }

  /** Gives a file that will have no rows its schema. */
  public void declare(AvroPlan plan) {
    admit(List.of(new AvroInput(plan, new byte[0], 0)));
  }

  private Optional<String> admit(List<Input> row) {
    Struct added = RowTypes.of(row);
    Optional<String> conflict = Widen.conflict(declared.type(), added);
    if (conflict.isPresent()) return conflict;
    if ((claim != null || buffers != null) && !widen(added))
      return Optional.of("the schema changed after a row group was written");
    declared.add(row, Widen.widen(declared.type(), added));
    return Optional.empty();
  }

  /** Widens the file's schema once its hot keys are chosen, unless written chunks forbid it. */
  private boolean widen(Struct added) {
    Struct marked =
        Types.rewrite(
            added,
            path ->
                shredded.stream()
                    .filter(map -> valueIds(map).equals(valueIds(path)))
                    .findFirst()
                    .map(map -> Types.last(path).withLayout(Types.last(map).layout(), List.of()))
                    .orElse(Types.last(path)));
    Struct widened = Widen.widen(type, marked);
    if (!rowGroups.isEmpty() && !RowGroups.stillValid(Layout.of(type), Layout.of(widened)))
      return false;
    type = widened;
    return true;
  }

  private static List<String> valueIds(List<Field> path) {
    return path.stream().map(Field::valueId).toList();
  }

  private boolean append(List<Input> row, GroupBuffer columns) {
    for (int attempt = 0; !tryAppend(row, columns); attempt++) {
      if (attempt > 1)
        throw new BadRecordException("no schema could be inferred that holds the value");
      JsonPlan plan = jsonPlan();
      plan.learn(List.of((JsonInput) row.get(0)));
      if (!widen(plan.type())) return false;
    }
    return true;
  }

  private boolean tryAppend(List<Input> row, GroupBuffer columns) {
    int index = columns.mark(columns.count());
    boolean written = false;
    try {
      for (int i = 0; i < row.size(); i++) {
        if (row.get(i) instanceof AvroInput avro) avro.write(columns, index);
        else if (json == null || !json.write((JsonInput) row.get(i), columns, index)) return false;
      }
      written = true;
      return true;
    } finally {
      if (!written) columns.truncate(index);
    }
  }

  private JsonPlan jsonPlan() {
    if (json == null) json = new JsonPlan(catalog.known(), settings);
    return json;
  }

  /** Chooses the hot keys and, once the table has granted them, moves the sample into columns. */
  private void leaveSample(boolean wait) {
    if (claim == null) {
      if (!wait && !catalog.isReady()) return;
      propose();
      claim = wait ? new CompletableFuture<>() : catalog.claimLater(type);
    }
    if (!wait && !claim.isDone()) return;
    Struct table = wait ? catalog.claim(type) : claim.join();
    type = HotKeys.retain(table, type);
    shredded = LayoutJson.shredded(type);
    GroupBuffer columns = Buffers.root(shredded);
    buffers = columns;
    claim = null;
    sample.forEach(row -> append(row, columns));
    sample.clear();
    measure(columns);
  }

  private void propose() {
    List<JsonInput> values =
        sample.stream()
            .map(row -> row.get(0))
            .filter(JsonInput.class::isInstance)
            .map(JsonInput.class::cast)
            .toList();
    Map<String, KeySketch> sketches = new HashMap<>();
    type = declared.type();
    if (!values.isEmpty()) {
      jsonPlan().learn(values);
      type = Widen.widen(jsonPlan().type(), type);
      Types.visit(
          type,
          path -> {
            if (Types.last(path).type() instanceof MapOf && settings.shreds(Types.dotted(path)))
              sketches.put(Types.dotted(path), new KeySketch());
          });
    }
    if (!settings.shredColumns.isEmpty())
      sample.forEach(row -> row.forEach(part -> part.sample(sketches, settings)));
    type = HotKeys.propose(type, sketches, catalog.known(), catalog.minSightings(), settings);
    shredded = LayoutJson.shredded(type);
  }

  private void measure(GroupBuffer columns) {
    measuredBytes = columns.retainedBytes();
    unmeasuredBytes = 0;
  }

  /** Ends the row group. Does nothing while the file still waits for its table. */
  public void flush() {
    if (buffers == null && !sample.isEmpty()) leaveSample(false);
    if (buffers == null || buffers.count() == 0) return;
    rowGroups.add(FileSchema.of(type), seal(buffers));
    buffers = Buffers.root(shredded);
    measure(buffers);
  }

  private GroupBuffer seal(GroupBuffer columns) {
    for (List<Field> path : shredded) {
      GroupBuffer parent = Buffers.parentOf(columns, path);
      Field field = Types.last(path);
      MapBuffer map = (MapBuffer) requireNonNull(parent.child(field.valueId()));
      long hot =
          IntStream.range(0, field.sidecars().size())
              .mapToLong(i -> map.router().sidecar(i).count())
              .sum();
      sidecarEntries += hot;
      residualEntries += map.items.count() - (map.router().copies() ? hot : 0);
      if (field.layout() == MapLayout.VARIANT) Variants.recast(parent, field);
    }
    return columns;
  }

  /** Writes the rest of the file, with more footer entries. May block on the table. */
  public Summary finish(RecordKeys keys, Map<String, String> entries) {
    if (buffers == null) leaveSample(true);
    FileSchema schema = FileSchema.of(Names.apply(catalog.claim(type), type));
    Node columns = rowGroups.finish(schema, seal(requireNonNull(buffers)));
    Map<String, String> footer = new HashMap<>(entries);
    footer.putAll(schema.footer());
    footer.putAll(keys.finish(out));
    if (settings.emptyColumns == WriterSettings.EmptyColumns.DECLARE)
      footer.put(FileSchema.DECLARED, "true");
    out.finish(columns, footer);
    return new Summary(
        schema.type(),
        rows,
        out.position(),
        schema.columns().leafCount() - columns.leafCount(),
        sidecarEntries,
        residualEntries);
  }
}
