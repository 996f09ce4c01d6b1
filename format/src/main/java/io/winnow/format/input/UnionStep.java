package io.winnow.format.input;

import io.winnow.format.column.Buffer;
import io.winnow.format.column.GroupBuffer;
import io.winnow.format.schema.Field;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A union of several types: a group in which one member is set. */
final class UnionStep extends Step {
  private final Field[] members;
  private final Step[] steps;

  /** Both are by branch; what stands at the null branch is never used. */
  UnionStep(List<Field> members, List<Step> steps) {
    this.members = members.toArray(Field[]::new);
    this.steps = steps.toArray(Step[]::new);
  }

  @Override
  void write(AvroCursor in, Buffer out, int slot) {
    int branch = (int) in.readLong();
    Buffer[] children = ((GroupBuffer) out).binding(this, steps.length);
    if (children[branch] == null)
      children[branch] = RecordStep.bind((GroupBuffer) out, members[branch]);
    steps[branch].write(in, children[branch], out.mark(slot));
  }

  @Override
  void skip(AvroCursor in) {
    steps[(int) in.readLong()].skip(in);
  }

  @Override
  @Nullable Object find(AvroCursor in, List<String> path) {
    int branch = (int) in.readLong();
    boolean named =
        !path.isEmpty() && Arrays.stream(members).anyMatch(m -> m.name().equals(path.get(0)));
    if (!named) return steps[branch].find(in, path);
    return members[branch].name().equals(path.get(0))
        ? steps[branch].find(in, path.subList(1, path.size()))
        : null;
  }
}
