package io.winnow.format.avro;

import io.winnow.format.column.Buffer;
import io.winnow.format.column.ListBuffer;

/** An array. */
final class ArrayDecoder extends ValueDecoder {
  private final Position element;

  ArrayDecoder(Position element) {
    this.element = element;
  }

  @Override
  void write(AvroCursor in, Buffer out, int slot) {
    ListBuffer list = (ListBuffer) out;
    int index = list.mark(slot);
    for (int count = in.readBlock(); count > 0; count = in.readBlock()) {
      for (int i = 0; i < count; i++) {
        int item = list.items.mark(index);
        if (element.present(in)) element.decoder().write(in, list.element, item);
      }
    }
  }

  @Override
  void skip(AvroCursor in) {
    for (int count = in.readBlock(); count > 0; count = in.readBlock())
      for (int i = 0; i < count; i++) element.skip(in);
  }
}
