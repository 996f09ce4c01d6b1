package io.winnow.lake.table;

import io.winnow.format.Documents;
import io.winnow.lake.store.NumberedLog;
import io.winnow.lake.store.PendingFile;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.UnaryOperator;
import org.apache.commons.lang3.StringUtils;

/** A compaction that has been decided: once recorded, it is only ever carried through. */
public record CompactionPlan(PendingFile output, List<String> inputs, long rows, long time) {
  private static String root(Table table) {
    return table.folder() + "_winnow/compaction/";
  }

  /** Each partition has its own log of plans, so that tasks compact side by side. */
  public static NumberedLog log(Table table, String scope) {
    return new NumberedLog(table.store(), root(table) + scope + "/", 1);
  }

  /** The plan, with its keys moved to where the table is now, as it may have been copied. */
  public static CompactionPlan parse(Table table, String scope, NumberedLog.Entry entry) {
    return Documents.read(log(table, scope).url(entry.number()), entry.text(), CompactionPlan.class)
        .rekeyed(key -> table.folder() + key);
  }

  public String text(Table table) {
    return Documents.write(rekeyed(key -> key.substring(table.folder().length())));
  }

  private CompactionPlan rekeyed(UnaryOperator<String> change) {
    return new CompactionPlan(
        new PendingFile(
            change.apply(output.key()),
            output.upload(),
            output.parts(),
            output.nonce(),
            output.size()),
        inputs.stream().map(change).toList(),
        rows,
        time);
  }

  /** Each scope's newest plan. */
  public static Map<String, CompactionPlan> newest(Table table) {
    Map<String, CompactionPlan> plans = new TreeMap<>();
    table.store().list(root(table)).stream()
        .map(item -> StringUtils.substringBefore(item.key().substring(root(table).length()), "/"))
        .distinct()
        .forEach(
            scope -> {
              NumberedLog.Entry entry = log(table, scope).newest();
              if (entry != null) plans.put(scope, parse(table, scope, entry));
            });
    return plans;
  }
}
