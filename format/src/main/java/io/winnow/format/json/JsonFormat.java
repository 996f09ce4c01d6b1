package io.winnow.format.json;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import io.winnow.format.Documents;
import io.winnow.format.infer.JsonTokens;
import io.winnow.format.infer.TypeHints;
import io.winnow.format.input.Input;
import io.winnow.format.mask.Mask;
import io.winnow.format.page.Bytes;
import io.winnow.format.schema.Struct;
import java.io.IOException;
import java.util.Arrays;
import java.util.HashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Makes inputs of JSON values, with a mask applied first and then the types that are known. */
public final class JsonFormat {
  private static final byte[] BYTE_ORDER_MARK = {(byte) 0xEF, (byte) 0xBB, (byte) 0xBF};

  private final TypeHints hints;
  private final Struct expected;
  private final Mask mask;

  /**
   * For hints from a JSON Schema, which must then have the mask's paths, {@code schema} is its
   * name.
   */
  public JsonFormat(TypeHints declared, Mask mask, @Nullable String schema) {
    Set<Mask.Rule> matched = new HashSet<>();
    hints = declared.masked(mask, matched);
    if (schema != null) mask.requireMatched(matched, schema);
    expected = hints.expected() instanceof Struct struct ? struct : Struct.UNDECLARED;
    this.mask = mask;
  }

  TypeHints hints() {
    return hints;
  }

  Struct expected() {
    return expected;
  }

  /** From UTF-8 text, which is not looked at yet unless there is a mask. */
  public Input read(byte[] bytes, int from) {
    int start =
        from
            + (Arrays.equals(bytes, from, Math.min(bytes.length, from + 3), BYTE_ORDER_MARK, 0, 3)
                ? 3
                : 0);
    if (mask.isEmpty()) return new JsonBytesInput(this, bytes, start);
    return JsonTokens.read(
        bytes,
        start,
        tokens -> {
          Bytes masked = new Bytes(bytes.length + 64);
          try (JsonGenerator out = Documents.JSON.createGenerator(masked)) {
            copy(tokens, mask, out);
          }
          return new JsonBytesInput(this, masked.copy(), 0);
        });
  }

  private static void copy(JsonTokens tokens, Mask mask, JsonGenerator out) throws IOException {
    JsonParser parser = tokens.parser;
    if (mask.replaces()) {
      out.writePOJO(mask.apply(tokens.value()));
    } else if (parser.currentToken() == JsonToken.START_OBJECT) {
      out.writeStartObject();
      for (String key = tokens.nextKey(); key != null; key = tokens.nextKey()) {
        Mask child = mask.child(key);
        if (child.excludes()) {
          tokens.skip();
        } else {
          out.writeFieldName(key);
          copy(tokens, child, out);
        }
      }
      out.writeEndObject();
    } else if (parser.currentToken() == JsonToken.START_ARRAY) {
      out.writeStartArray();
      while (parser.nextToken() != JsonToken.END_ARRAY) copy(tokens, mask, out);
      out.writeEndArray();
    } else if (parser.currentToken().isNumeric()) {
      out.writeNumber(parser.getText());
    } else {
      out.copyCurrentEvent(parser);
    }
  }

  /** From the maps, lists and scalars that a converter has made. */
  public Input of(@Nullable Object value) {
    JsonInput plain = new JsonInput(value);
    return mask.isEmpty() && hints.isEmpty()
        ? plain
        : new JsonInput(hints.convert(mask.apply(value)));
  }
}
