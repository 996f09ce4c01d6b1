package io.winnow.format.layout;

import io.winnow.format.Documents;
import io.winnow.format.page.Node;
import io.winnow.format.schema.Field;
import io.winnow.format.schema.Struct;
import io.winnow.format.schema.TypeJson;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * All that follows from a logical schema alone. It costs by declared columns, so files share it.
 */
public record FileSchema(
    Struct type, Node columns, List<List<Field>> shredded, Map<String, String> footer) {
  public static final String SCHEMA = "winnow.schema";
  public static final String LAYOUT = "winnow.layout";

  /** Present only in files whose row groups may lack chunks. */
  public static final String DECLARED = "winnow.declared";

  private static final int CACHED = 8;
  private static final Map<Struct, FileSchema> RECENT = new LinkedHashMap<>(16, 0.75f, true);

  public static FileSchema of(Struct type) {
    synchronized (RECENT) {
      FileSchema schema =
          RECENT.computeIfAbsent(
              type,
              t ->
                  new FileSchema(
                      t,
                      Layout.of(t),
                      LayoutJson.shredded(t),
                      Map.of(
                          SCHEMA,
                          Documents.compress(
                              Documents.create().set("type", TypeJson.write(t)).toString()),
                          LAYOUT,
                          LayoutJson.write(t).toString())));
      if (RECENT.size() > CACHED) RECENT.remove(RECENT.keySet().iterator().next());
      return schema;
    }
  }
}
