package io.winnow.connect.sink;

import io.winnow.format.page.Bytes;
import java.io.OutputStream;
import java.util.function.Consumer;

/** Gathers a file's bytes into upload parts. It holds only what has been written to it. */
final class PartStream extends OutputStream {
  private final int partBytes;
  private Consumer<Bytes> destination;
  private Bytes part = new Bytes(0);

  PartStream(int partBytes, Consumer<Bytes> destination) {
    this.partBytes = partBytes;
    this.destination = destination;
  }

  void redirect(Consumer<Bytes> other) {
    destination = other;
  }

  long retainedBytes() {
    return part.array().length;
  }

  @Override
  public void write(int b) {
    part.write(b);
  }

  @Override
  public void write(byte[] bytes, int from, int length) {
    part.write(bytes, from, length);
    send(partBytes);
  }

  /** Sends what there is, if it is at least this much. */
  void send(int least) {
    if (part.size() < least) return;
    destination.accept(part);
    part = new Bytes(0);
  }
}
