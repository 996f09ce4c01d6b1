package io.winnow.lake.upkeep.watermark;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.winnow.lake.store.LatestDocument;
import io.winnow.lake.store.ObjectStore;
import java.net.URLEncoder;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** The stored watermark of a scope: a topic, or all of a connector's. For one thread. */
public final class WatermarkLog {
  private final LatestDocument<Watermark> stored;

  public WatermarkLog(ObjectStore store, String topicsDir, String scope) {
    stored =
        new LatestDocument<>(
            store, topicsDir + "_winnow/watermark/" + scope + "/", Watermark.class, Watermark.NONE);
  }

  /** The scope of topics that may share tables. No topic has such a name. */
  public static String scopeOfAll(String connector) {
    return "+" + URLEncoder.encode(connector, UTF_8);
  }

  /** The scopes that a topic may be in, depending on its connector's settings. */
  public static List<String> scopesOf(String topic, String connector) {
    return List.of(topic, scopeOfAll(connector));
  }

  public Watermark load() {
    return stored.load();
  }

  /** What was loaded or saved last. */
  public Watermark known() {
    return stored.known();
  }

  /** Returns false if another program has written since the last load. */
  boolean save(Watermark next) {
    return stored.save(next);
  }

  /** After a rewind: takes the watermark away, and has these folders wait for it again. */
  public void reopen(Set<String> folders) {
    for (Watermark known = load(); stored.exists(); known = load()) {
      Map<String, Watermark.Folder> open = new TreeMap<>(known.folders());
      // The records that land again give a folder its true end.
      folders.forEach(
          folder ->
              open.putIfAbsent(folder, new Watermark.Folder(System.currentTimeMillis(), false)));
      if (save(new Watermark(null, known.readThrough(), open))) return;
    }
  }
}
