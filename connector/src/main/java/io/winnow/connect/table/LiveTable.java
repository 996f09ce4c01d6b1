package io.winnow.connect.table;

import static java.util.Objects.requireNonNull;

import io.winnow.connect.config.SinkSettings;
import io.winnow.connect.input.KafkaColumns;
import io.winnow.connect.jobs.TaskParts;
import io.winnow.format.Documents;
import io.winnow.format.layout.Pruning;
import io.winnow.format.page.Node;
import io.winnow.format.schema.SplitColumn;
import io.winnow.format.schema.Struct;
import io.winnow.format.schema.Types;
import io.winnow.format.settings.UnmatchedPaths;
import io.winnow.format.shred.KeyHistory;
import io.winnow.format.shred.RecentKeys;
import io.winnow.format.write.SchemaMemo;
import io.winnow.format.write.SharedSchema;
import io.winnow.lake.commit.Partition;
import io.winnow.lake.metadata.SchemaLog;
import io.winnow.lake.metadata.TableException;
import io.winnow.lake.metadata.TablePath;
import io.winnow.lake.metadata.TableSchema;
import io.winnow.lake.views.LatestRows;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.LongSupplier;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A table that a task writes to, with the schema that all its writers share. The task's thread
 * calls only {@link #path}, {@link #begin} and {@link #schemaFor}, which take no lock. The other
 * methods wait for the store, and run on store threads.
 */
public abstract class LiveTable {
  private static final Logger LOG = LoggerFactory.getLogger(LiveTable.class);

  /**
   * Once a table has its hot keys, one file in so many is still sampled, so that others can be
   * proposed.
   */
  private static final int FILES_TO_A_SAMPLE = 8;

  private final TaskParts task;
  private final TablePath path;
  private final SchemaLog metadata;
  private final boolean hasDeletes;
  private final LongSupplier recoveries;
  private final AtomicLong recoveriesAtLoad = new AtomicLong();
  private final RecentKeys recentKeys;
  private final SchemaMemo memo = new SchemaMemo();
  private final AtomicLong files = new AtomicLong();
  private volatile boolean hasItsKeys;

  // Guarded by this.
  private final Set<String> warnedOf = new HashSet<>();
  private long checkedVersion;

  /** The supplier counts the task's fences, after each of which the schema is read again. */
  protected LiveTable(TaskParts task, TablePath path, LongSupplier recoveries) {
    this.task = task;
    this.path = path;
    this.recoveries = recoveries;
    metadata = new SchemaLog(path);
    recentKeys =
        new RecentKeys(
            (map, key) ->
                LOG.info(
                    "In {}, the key {} of {} is frequent. To give it a sidecar, add it to map.shredding.keys and run the views' SQL again.",
                    path.url(),
                    Documents.quote(key),
                    Documents.quote(map)));
    hasDeletes =
        !task.settings().upserts
            && task.settings().nullValues == SinkSettings.NullValues.WRITE
            && KafkaColumns.identifyRows(task.settings().raw);
  }

  /** Begins the file for a row. */
  public abstract TableFile begin(PlacedRow first);

  /** Begins what a commit does to the keys of a table that has them. */
  public KeyChanges beginChanges(Partition partition) {
    throw new UnsupportedOperationException("this table has no key");
  }

  /** Throws if the stored schema shows that this task must not write here. */
  protected void checkUsable(TableSchema known) {}

  /** Is told of each version of the schema once, and returns what its user should be warned of. */
  protected List<String> follow(SchemaLog.Version version) {
    return List.of();
  }

  public final TablePath path() {
    return path;
  }

  protected final SchemaLog metadata() {
    return metadata;
  }

  /** The table's schema for one file. */
  public final SharedSchema schemaFor(TableFile file, boolean hasSiblings) {
    KeyChoice choice = new KeyChoice(recentKeys, file, task.settings().writer);
    return new SharedSchema() {
      @Override
      public Struct update(UnaryOperator<Struct> change) {
        return LiveTable.this
            .update(
                known ->
                    choice
                        .apply(begun(file.notedIn(known)), type -> withDeletes(change.apply(type)))
                        .withSiblings(hasSiblings))
            .type();
      }

      @Override
      public Pruning.Rule omission(Struct type, Node columns) {
        return file.omission(type, columns);
      }

      @Override
      public Node identify(Struct type, Node columns) {
        return file.identify(type, columns);
      }

      @Override
      public boolean isSettled() {
        return hasItsKeys && files.incrementAndGet() % FILES_TO_A_SAMPLE != 0;
      }

      @Override
      public Map<String, String> footerEntries() {
        return file.footerEntries();
      }

      @Override
      public SchemaMemo memo() {
        return memo;
      }

      @Override
      public Executor background() {
        return task.threads();
      }

      @Override
      public KeyHistory keyHistory() {
        return choice;
      }
    };
  }

  /** A view of latest rows that was made before the first delete must still see it. */
  private Struct withDeletes(Struct type) {
    return !hasDeletes
            || type.fields().stream()
                .anyMatch(field -> field.column().equalsIgnoreCase(LatestRows.DELETED.column()))
        ? type
        : type.with(Types.plus(type.fields(), LatestRows.DELETED));
  }

  private TableSchema begun(TableSchema known) {
    return task.settings().sharesTables() ? known.with(TableSchema.Trait.ROUTED) : known;
  }

  /**
   * What the table asked of its writers before a fence holds for all that is committed after it.
   */
  private void catchUpWithRecoveries() {
    long now = recoveries.getAsLong();
    // A table that is taken for empty is read when its first write fails.
    if (now == recoveriesAtLoad.get()) return;
    if (!metadata.isUnwritten()) metadata.load();
    recoveriesAtLoad.accumulateAndGet(now, Math::max);
  }

  public final TableSchema update(UnaryOperator<TableSchema> change) {
    catchUpWithRecoveries();
    AtomicReference<Struct> before = new AtomicReference<>(Struct.EMPTY);
    TableSchema after =
        metadata
            .update(
                known -> {
                  checkUsable(known);
                  before.set(known.type());
                  TableSchema changed = change.apply(known);
                  if (task.settings().upserts) checkNotSplit(known.type(), changed.type());
                  return changed;
                })
            .schema();
    hasItsKeys = !after.type().fields().isEmpty() && after.choosing().isEmpty();
    if (!after.type().equals(before.get())) {
      Set<SplitColumn> known = new HashSet<>(SplitColumn.in(requireNonNull(before.get())));
      List<SplitColumn> added =
          SplitColumn.in(after.type()).stream().filter(split -> !known.contains(split)).toList();
      task.metrics().conflicts.add(added.size());
      SchemaNews.tell(
          task.metrics().activity, path.url(), requireNonNull(before.get()), after.type());
      SplitColumn.describe(added).forEach(line -> LOG.warn("In {}, {}", path.url(), line));
    }
    return after;
  }

  /**
   * Once a table has its key, records take its columns' types. Before that, two of them may
   * disagree.
   */
  private void checkNotSplit(Struct before, Struct after) {
    if (before.equals(after)) return;
    for (SplitColumn split : SplitColumn.in(after))
      if (!split.overflow() && !SplitColumn.in(before).contains(split) && !hasFixedTypes())
        throw new TableException(
            "in "
                + path.url()
                + ", the field "
                + Documents.quote(split.field())
                + " has come as "
                + split.columns().values()
                + ", which no one column holds. Create the table with the types that it should have, or for JSON set columns.types");
  }

  /** Whether records are given the types of the table's columns. */
  protected boolean hasFixedTypes() {
    return false;
  }

  /**
   * Returns the schema's version, which has been followed. To be called before a file that needs it
   * is visible.
   */
  public final synchronized SchemaLog.Version followSchema() {
    SchemaLog.Version version = metadata.update(known -> known);
    if (version.number() == checkedVersion) return version;
    Struct type = version.schema().type();
    // The list that ends a warning grows with the table, and is no reason to warn again.
    Stream.of(
            UnmatchedPaths.in(task.settings().writer, type),
            task.settings().input.unmatchedIn(type),
            UnmatchedPaths.fields("partition.field.name", task.folders().fieldPaths(), type),
            UnmatchedPaths.layouts(task.settings().writer, type),
            follow(version))
        .flatMap(List::stream)
        .filter(warning -> warnedOf.add(StringUtils.substringBefore(warning, "\". ")))
        .forEach(warning -> LOG.warn("In {}, {}", path.url(), warning));
    checkedVersion = version.number();
    return version;
  }
}
