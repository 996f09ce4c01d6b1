package io.winnow.format.column;

import io.winnow.format.layout.Layout;

/** A list: the list itself, its repeated group, and the element. */
public class ListBuffer extends GroupBuffer {
  public final RepeatedBuffer items = new RepeatedBuffer();
  public final Buffer element;

  ListBuffer(Buffer element) {
    this.element = element;
    put(Layout.ITEMS, items);
    items.put(Layout.ELEMENT, element);
  }

  /** For a map whose keys are not text, whose repeated group is the struct of an entry. */
  ListBuffer() {
    element = items;
    put(Layout.ITEMS, items);
  }

  @SuppressWarnings("ReferenceEquality") // Buffers have no other equality.
  public final boolean holdsEntries() {
    return element == items;
  }
}
