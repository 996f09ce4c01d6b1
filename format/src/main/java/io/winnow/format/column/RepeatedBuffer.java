package io.winnow.format.column;

import io.winnow.format.page.Levels;
import java.util.Arrays;

/** The repeated group inside a list or map, which can have many instances at one slot. */
public final class RepeatedBuffer extends GroupBuffer {
  private int[] slots = new int[4];

  @Override
  public int mark(int slot) {
    if (count == slots.length) slots = Arrays.copyOf(slots, count + (count >> 1) + 8);
    slots[count] = slot;
    return count++;
  }

  public int slotOf(int instance) {
    return slots[instance];
  }

  @Override
  public void truncate(int limit) {
    while (count > 0 && slots[count - 1] >= limit) count--;
    truncateChildren();
  }

  @Override
  public Levels levels(Levels parent, int parentRep, int parentDef) {
    Levels out = new Levels();
    int slot = 0;
    int instance = 0;
    for (int i = 0; i < parent.runs(); i++) {
      if (parent.def(i) != parentDef) {
        out.add(parent.rep(i), parent.def(i), parent.count(i));
        continue;
      }
      for (int end = slot + parent.count(i); slot < end; slot++) {
        int first = instance;
        while (instance < count && slots[instance] == slot) instance++;
        out.add(parent.rep(i), instance == first ? parentDef : parentDef + 1, 1);
        out.add(parentRep + 1, parentDef + 1, Math.max(0, instance - first - 1));
      }
    }
    return out;
  }

  @Override
  public long retainedBytes() {
    return super.retainedBytes() + 4L * slots.length;
  }
}
