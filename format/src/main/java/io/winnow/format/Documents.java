package io.winnow.format;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.StreamWriteConstraints;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.github.luben.zstd.Zstd;
import java.io.UncheckedIOException;
import java.util.Base64;
import org.jspecify.annotations.Nullable;

/** Stored JSON documents. Each has a version, and one from a later release is refused by name. */
public final class Documents {
  public static final int VERSION = 1;

  /** A recursive value of 1,000 levels, each inside a union, and the record around it. */
  private static final int MAX_JSON_DEPTH = 2200;

  public static final ObjectMapper JSON =
      JsonMapper.builder(
              JsonFactory.builder()
                  .streamReadConstraints(
                      StreamReadConstraints.builder()
                          .maxNestingDepth(MAX_JSON_DEPTH)
                          .maxStringLength(Integer.MAX_VALUE)
                          .maxNameLength(Integer.MAX_VALUE)
                          .build())
                  .streamWriteConstraints(
                      StreamWriteConstraints.builder().maxNestingDepth(MAX_JSON_DEPTH).build())
                  .build())
          .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
          .defaultPropertyInclusion(
              JsonInclude.Value.construct(JsonInclude.Include.NON_NULL, JsonInclude.Include.ALWAYS))
          .build();

  private Documents() {}

  public static ObjectNode create() {
    return JSON.createObjectNode().put("version", VERSION);
  }

  public static String write(Object document) {
    ObjectNode fields = JSON.valueToTree(document);
    return create().setAll(fields).toString();
  }

  public static JsonNode read(String name, String text) {
    return read(name, text, JsonNode.class);
  }

  public static <T> T read(String name, String text, Class<T> type) {
    try {
      JsonNode document = JSON.readTree(text);
      int version = document.path("version").asInt();
      if (version < 1) throw new FormatException(name + " is damaged: it has no version");
      if (version > VERSION)
        throw new FormatException(
            name
                + " has version "
                + version
                + ", but Winnow "
                + Build.VERSION
                + " reads up to version "
                + VERSION
                + ": upgrade Winnow");
      return JSON.treeToValue(document, type);
    } catch (JsonProcessingException e) {
      throw new FormatException(name + " is damaged: " + e.getOriginalMessage(), e);
    }
  }

  /** Footer values are text, so a compressed one is zstd in Base64. */
  public static String compress(String text) {
    return Base64.getEncoder().encodeToString(Zstd.compress(text.getBytes(UTF_8), 6));
  }

  public static String decompress(String text) {
    return new String(Zstd.decompress(Base64.getDecoder().decode(text)), UTF_8);
  }

  public static String text(@Nullable Object value) {
    try {
      return JSON.writeValueAsString(value);
    } catch (JsonProcessingException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Users' text as a JSON string, so that it stays on one line of a log or a terminal. */
  public static String quote(String text) {
    return JSON.getNodeFactory().textNode(text).toString();
  }
}
