package io.winnow.format.json;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import io.winnow.format.BadRecordException;
import io.winnow.format.column.GroupBuffer;
import io.winnow.format.infer.InferredColumns;
import io.winnow.format.infer.JsonTokens;
import io.winnow.format.infer.TokenWriter;
import io.winnow.format.infer.TypeHints;
import io.winnow.format.input.Input;
import io.winnow.format.schema.Struct;
import io.winnow.format.schema.Types;
import io.winnow.format.shred.KeySketch;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A JSON value as UTF-8: the bytes from {@code from} on, which must not change. */
record JsonBytesInput(JsonFormat format, byte[] bytes, int from) implements Input {
  /** A key and a value of a few bytes each take about this many times their text in columns. */
  private static final int EXPANSION = 2;

  @Override
  public Struct type() {
    return Struct.UNDECLARED;
  }

  @Override
  public Struct expected() {
    return format.expected();
  }

  @Override
  public @Nullable Object undeclared() {
    return format
        .hints()
        .convert(
            JsonTokens.read(bytes, from, tokens -> Optional.ofNullable(tokens.value()))
                .orElse(null));
  }

  @Override
  public long retainedBytes() {
    return 96L + bytes.length;
  }

  @Override
  public long check() {
    if (!format.hints().isEmpty()) undeclared();
    else
      JsonTokens.read(
          bytes,
          from,
          tokens -> {
            tokens.skip();
            return true;
          });
    return (long) (EXPANSION - 1) * bytes.length;
  }

  @Override
  public long write(GroupBuffer root, int row, InferredColumns inferred) {
    try {
      if (JsonTokens.read(
          bytes, from, tokens -> TokenWriter.write(tokens, format.hints(), inferred, root, row)))
        return 0;
    } catch (BadRecordException e) {
      /* The whole value decides: it names the field, and a repeated key may replace what failed. */
    }
    root.restartLast();
    return inferred.write(undeclared(), root, row) ? 0 : NEEDS_COLUMNS;
  }

  @Override
  public void sample(Map<String, KeySketch> sketches) {
    if (!sketches.isEmpty()) JsonTokens.read(bytes, from, tokens -> sample(tokens, "", sketches));
  }

  private static boolean sample(JsonTokens tokens, String path, Map<String, KeySketch> sketches)
      throws IOException {
    JsonParser parser = tokens.parser;
    if (parser.currentToken() == JsonToken.START_ARRAY) {
      while (parser.nextToken() != JsonToken.END_ARRAY) sample(tokens, path, sketches);
    } else if (parser.currentToken() == JsonToken.START_OBJECT) {
      KeySketch sketch = sketches.get(path.isEmpty() ? "value" : path);
      if (sketch != null) sketch.startMap();
      for (String key = tokens.nextKey(); key != null; key = tokens.nextKey()) {
        if (sketch != null && parser.currentToken() != JsonToken.VALUE_NULL) sketch.add(key);
        if (parser.currentToken().isStructStart()) sample(tokens, Types.child(path, key), sketches);
      }
    }
    return true;
  }

  @Override
  public @Nullable Object get(List<String> path) {
    TypeHints hints = format.hints();
    for (String name : path) hints = hints.child(name);
    return JsonInput.scalar(
        hints.convert(
            JsonTokens.read(bytes, from, tokens -> Optional.ofNullable(find(tokens, path)))
                .orElse(null)));
  }

  /** Reads to the end of the value, as the last of repeated keys wins. */
  private static @Nullable Object find(JsonTokens tokens, List<String> path) throws IOException {
    if (path.isEmpty()) return tokens.value();
    Object found = null;
    if (tokens.parser.currentToken() != JsonToken.START_OBJECT) {
      tokens.skip();
      return null;
    }
    for (String key = tokens.nextKey(); key != null; key = tokens.nextKey()) {
      if (key.equals(path.get(0))) found = find(tokens, path.subList(1, path.size()));
      else tokens.skip();
    }
    return found;
  }

  @Override
  public Optional<String> findKey(Set<String> names) {
    return JsonTokens.read(
        bytes,
        from,
        tokens -> {
          if (tokens.parser.currentToken() != JsonToken.START_OBJECT) return Optional.empty();
          for (String key = tokens.nextKey(); key != null; key = tokens.nextKey()) {
            if (names.contains(key)) return Optional.of(key);
            tokens.parser.skipChildren();
          }
          return Optional.empty();
        });
  }
}
