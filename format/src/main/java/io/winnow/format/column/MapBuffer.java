package io.winnow.format.column;

import io.winnow.format.layout.Layout;
import io.winnow.format.page.ByteStrings;

/** A map: a list of entries with keys, and the hot keys whose values go to sidecars. */
public final class MapBuffer extends ListBuffer {
  public final LeafBuffer keys = new LeafBuffer(new ByteStrings());
  private final KeyRouter router;

  MapBuffer(Buffer value, KeyRouter router) {
    super(value);
    this.router = router;
    items.put(Layout.KEY, keys);
  }

  public KeyRouter router() {
    return router;
  }

  /** Takes back the map at this slot, with what it put in sidecars. */
  public void undo(int slot) {
    truncate(slot);
    router.truncate(slot);
  }
}
