package io.winnow.format.json;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectReader;
import io.winnow.format.BadRecordException;
import io.winnow.format.Documents;
import io.winnow.format.FormatException;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** JSON text to plain Java values, with every digit of a number kept. */
public final class JsonLines {
  private static final ObjectReader READER =
      Documents.JSON
          .readerFor(Object.class)
          .with(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS);

  private JsonLines() {}

  public static Object parse(String text) {
    try {
      return READER.readValue(text);
    } catch (JsonProcessingException e) {
      throw new FormatException("stored JSON is damaged: " + e.getOriginalMessage(), e);
    }
  }

  /** Hands each value of a stream to the consumer. A failure of either names the record's line. */
  public static void read(InputStream in, Consumer<JsonInput> consumer) throws IOException {
    try (JsonParser parser = READER.createParser(in)) {
      boolean loneArray = false;
      for (long count = 0; ; count++) {
        int line = -1;
        try {
          if (parser.nextToken() == null) break;
          line = parser.currentTokenLocation().getLineNr();
          Object value = READER.readValue(parser);
          loneArray =
              count == 0
                  && value instanceof List<?> items
                  && items.stream().anyMatch(Map.class::isInstance);
          consumer.accept(new JsonInput(value));
        } catch (JsonProcessingException | BadRecordException e) {
          throw new BadRecordException(
              "line "
                  + (line < 0 ? parser.currentLocation().getLineNr() : line)
                  + ": "
                  + (e instanceof JsonProcessingException json
                      ? "broken JSON: " + json.getOriginalMessage()
                      : e.getMessage()));
        }
      }
      if (loneArray)
        throw new BadRecordException(
            "it is one JSON array, which could be one record or many: put each record on a line of its own, as jq -c '.[]' does");
    }
  }
}
