package io.winnow.format.page;

import java.util.List;
import org.apache.parquet.format.Encoding;

/** Picks a chunk's encoding by compressing a sample of its values in each candidate. */
final class EncodingChooser {
  private static final int SAMPLE_BYTES = 16 << 10;
  private static final int DICTIONARY_PAGE_HEADER = 40;
  private final Codec.Session codec;
  private final boolean conservative;
  private final Bytes raw = new Bytes(0);
  private final Bytes compressed = new Bytes(0);
  private final RunEncoder runs = new RunEncoder(raw);

  EncodingChooser(Codec.Session codec, boolean conservative) {
    this.codec = codec;
    this.conservative = conservative;
  }

  Encoding choose(ValueEncoder encoder, int size) {
    List<Encoding> candidates = encoder.candidates(conservative);
    Encoding best = candidates.get(0);
    if (candidates.size() == 1) return best;
    int sample = encoder.fill(0, SAMPLE_BYTES);
    double least = Double.MAX_VALUE;
    for (Encoding encoding : candidates) {
      double bytes;
      if (encoding == Encoding.RLE_DICTIONARY) {
        encoder.writeDictionary(raw.clear());
        bytes = DICTIONARY_PAGE_HEADER + compressedSize();
        int ids = Math.min(size, SAMPLE_BYTES);
        ChunkEncoder.writeIds(
            encoder.ids(),
            0,
            ids,
            ChunkEncoder.idWidth(encoder.dictionarySize()),
            runs,
            raw.clear());
        bytes += compressedSize() * size / ids;
      } else {
        encoder.write(encoding, 0, sample, raw.clear());
        bytes = compressedSize() * size / sample;
      }
      if (bytes < least) {
        least = bytes;
        best = encoding;
      }
    }
    return best;
  }

  private double compressedSize() {
    int whole = raw.size();
    raw.resize(Math.min(whole, SAMPLE_BYTES + 1024));
    codec.compress(raw, compressed);
    return (double) compressed.size() * whole / raw.size();
  }
}
