package io.winnow.format.avro;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.winnow.format.column.Buffer;
import io.winnow.format.column.LeafBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** An enum, stored as its symbol. */
final class EnumDecoder extends ValueDecoder {
  private final byte[][] symbols;

  EnumDecoder(List<String> symbols) {
    this.symbols = symbols.stream().map(s -> s.getBytes(UTF_8)).toArray(byte[][]::new);
  }

  private byte[] read(AvroCursor in) {
    byte[] symbol = symbols[in.readIndex(symbols.length, "enum symbol")];
    in.countText(symbol.length);
    return symbol;
  }

  @Override
  void write(AvroCursor in, Buffer out, int slot) {
    ((LeafBuffer) out).add(slot, read(in));
  }

  @Override
  void skip(AvroCursor in) {
    read(in);
  }

  @Override
  @Nullable Object find(AvroCursor in, List<String> path) {
    return path.isEmpty() ? new String(read(in), UTF_8) : super.find(in, path);
  }
}
