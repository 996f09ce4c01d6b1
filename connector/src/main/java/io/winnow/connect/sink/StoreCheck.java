package io.winnow.connect.sink;

import io.winnow.connect.config.SinkSettings;
import io.winnow.lake.store.ConditionalWriteCheck;
import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.store.StoreSettings;

/** Tests the store's conditional writes once, before the task's first recovery. */
final class StoreCheck {
  private final SinkSettings settings;
  private final ObjectStore store;
  private boolean passed;

  StoreCheck(SinkSettings settings, ObjectStore store) {
    this.settings = settings;
    this.store = store;
  }

  synchronized void ensure() {
    if (!passed && settings.exactlyOnce)
      ConditionalWriteCheck.run(
          store,
          settings.topicsDir,
          StoreSettings.URL
              .get(settings.raw)
              .map(url -> "at " + url.getHost() + (url.getPort() < 0 ? "" : ":" + url.getPort()))
              .orElse("of " + store.url("")));
    passed = true;
  }
}
