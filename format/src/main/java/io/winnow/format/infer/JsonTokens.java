package io.winnow.format.infer;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.exc.StreamConstraintsException;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import io.winnow.format.BadRecordException;
import io.winnow.format.TextBytes;
import io.winnow.format.column.LeafBuffer;
import io.winnow.format.page.Bytes;
import io.winnow.format.page.Utf8;
import io.winnow.format.schema.Type;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** One JSON value in UTF-8, read token by token. Errors give a place, and never quote the text. */
public final class JsonTokens {
  private static final JsonFactory FACTORY =
      JsonFactory.builder()
          .disable(JsonFactory.Feature.CHARSET_DETECTION)
          // Python's json writes NaN and Infinity.
          .enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS)
          .disable(JsonFactory.Feature.INTERN_FIELD_NAMES)
          .disable(JsonFactory.Feature.FAIL_ON_SYMBOL_HASH_OVERFLOW)
          .streamReadConstraints(
              StreamReadConstraints.builder()
                  .maxNestingDepth(Type.MAX_DEPTH)
                  .maxStringLength(Integer.MAX_VALUE)
                  .build())
          .build();

  /** A double holds any number of this many characters, unless it has an exponent. */
  private static final int SHORT_NUMBER = 15;

  private static final long ONES = 0x0101010101010101L;

  public final JsonParser parser;
  private final byte[] bytes;
  private final int from;

  /** What is done with the value, whose first token is the current one. */
  public interface Reading<T> {
    T read(JsonTokens tokens) throws IOException;
  }

  private JsonTokens(JsonParser parser, byte[] bytes, int from) {
    this.parser = parser;
    this.bytes = bytes;
    this.from = from;
  }

  /**
   * Throws BadRecordException unless what is read is JSON, and nothing follows a value read whole.
   */
  public static <T> T read(byte[] bytes, int from, Reading<T> reading) {
    Utf8.check(bytes, from, bytes.length - from);
    try (JsonParser parser = FACTORY.createParser(bytes, from, bytes.length - from)) {
      if (parser.nextToken() == null)
        throw new BadRecordException("the value is empty, which is not JSON");
      T result = reading.read(new JsonTokens(parser, bytes, from));
      if (parser.getParsingContext().inRoot() && parser.nextToken() != null)
        throw new BadRecordException(
            "more follows the JSON value, at byte "
                + parser.currentTokenLocation().getByteOffset());
      return result;
    } catch (StreamConstraintsException e) {
      throw new BadRecordException(
          "the JSON is past a limit: "
              + Type.MAX_DEPTH
              + " levels, 1000 digits in a number, or 50000 characters in a key");
    } catch (IOException | NumberFormatException e) {
      throw new BadRecordException(
          "broken JSON"
              + (e instanceof JsonProcessingException json && json.getLocation() != null
                  ? " at byte " + json.getLocation().getByteOffset()
                  : ""));
    }
  }

  /** The current value as maps, lists and scalars. Of repeated keys the last wins. */
  public @Nullable Object value() throws IOException {
    return switch (parser.currentToken()) {
      case START_OBJECT -> {
        Map<String, @Nullable Object> object = new LinkedHashMap<>();
        for (String key = nextKey(); key != null; key = nextKey()) object.put(key, value());
        yield object;
      }
      case START_ARRAY -> {
        List<@Nullable Object> items = new ArrayList<>();
        while (parser.nextToken() != JsonToken.END_ARRAY) items.add(value());
        yield items;
      }
      case VALUE_STRING -> parser.getText();
      case VALUE_NUMBER_INT ->
          parser.getNumberType() == JsonParser.NumberType.BIG_INTEGER
              ? parser.getBigIntegerValue()
              : (Object) parser.getLongValue();
      case VALUE_NUMBER_FLOAT ->
          isShort(parser.getText()) ? (Object) parser.getDoubleValue() : parser.getDecimalValue();
      case VALUE_TRUE, VALUE_FALSE -> parser.getBooleanValue();
      default -> null;
    };
  }

  private static boolean isShort(String number) {
    return number.length() <= SHORT_NUMBER && number.indexOf('e') < 0 && number.indexOf('E') < 0;
  }

  /** Passes the current value, and fails wherever {@link #value} would. */
  public void skip() throws IOException {
    for (int depth = 0; ; parser.nextToken()) {
      JsonToken token = parser.currentToken();
      if (token == JsonToken.VALUE_NUMBER_FLOAT) value();
      depth += token.isStructStart() ? 1 : token.isStructEnd() ? -1 : 0;
      if (depth == 0) return;
    }
  }

  /**
   * Moves to the value of the object's next key, and returns that key; null at the object's end.
   */
  public @Nullable String nextKey() throws IOException {
    String key = parser.nextFieldName();
    if (key != null) parser.nextToken();
    return key;
  }

  /**
   * Appends the current string. One without escapes is copied from the record, which spares
   * decoding it to characters and encoding those again. The parser still checks it as it passes on.
   */
  void appendString(LeafBuffer column, int slot) throws IOException {
    int start = from + (int) parser.currentTokenLocation().getByteOffset() + 1;
    int end = start;
    while (end + 8 <= bytes.length && !hasQuoteOrBackslash(Bytes.longAt(bytes, end))) end += 8;
    while (end < bytes.length && bytes[end] != '"' && bytes[end] != '\\') end++;
    if (end < bytes.length && bytes[end] == '"') column.add(slot, bytes, start, end - start);
    else column.add(slot, TextBytes.of(parser.getText()));
  }

  private static boolean hasQuoteOrBackslash(long word) {
    long quotes = word ^ (ONES * '"');
    long backslashes = word ^ (ONES * '\\');
    return ((((quotes - ONES) & ~quotes) | ((backslashes - ONES) & ~backslashes)) & (ONES << 7))
        != 0;
  }
}
