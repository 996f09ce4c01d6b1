package io.winnow.connect.fuzz;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.util.RawValue;
import io.winnow.format.Documents;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.commons.lang3.function.Failable;

/** Seeded damage to bytes and to JSON. */
final class Mutations {
  private static final byte[][] PIECES = {
    {0},
    {1},
    {-1},
    {127},
    {-128},
    {-2, -1, -1, -1, 7},
    {-2, -1, -1, -1, 15},
    {-2, -120, 122},
    {-1, -1, -1, -1, -1, -1, -1, -1, -1, 1}
  };
  private static final List<String> VALUES =
      List.of(
          "null",
          "0",
          "-1",
          "2147483647",
          "9223372036854775807",
          "1e999999999",
          "1e-999999999",
          "0.5",
          "\"\"",
          "\"x\"",
          "\"null\"",
          "\"\\ud800\"",
          "true",
          "[]",
          "[null]",
          "[[]]",
          "{}",
          "{\"\\uFFFF\":1}",
          "{\"\\uFFFE\":{\"a\":1}}",
          "{\"type\":\"array\",\"items\":\"null\"}",
          "{\"type\":\"fixed\",\"name\":\"Z\",\"size\":0}");

  private Mutations() {}

  static byte[] of(byte[] original, Random random) {
    byte[] bytes = original.clone();
    for (int edits = 1 + random.nextInt(3); edits > 0 && bytes.length > 0; edits--) {
      int at = random.nextInt(bytes.length);
      switch (random.nextInt(8)) {
        case 0, 1, 2 -> bytes[at] ^= (byte) (1 << random.nextInt(8));
        case 3 -> bytes[at] = (byte) random.nextInt();
        case 4 -> bytes = ArrayUtils.remove(bytes, at);
        case 5 ->
            bytes =
                ArrayUtils.insert(
                    at, ArrayUtils.remove(bytes, at), PIECES[random.nextInt(PIECES.length)]);
        case 6 ->
            bytes =
                ArrayUtils.insert(
                    at, bytes, ArrayUtils.subarray(bytes, random.nextInt(bytes.length), at));
        default -> bytes = random.nextInt(4) == 0 ? Arrays.copyOf(bytes, at) : bytes;
      }
    }
    return bytes;
  }

  /** Mostly JSON that is well formed, with a member replaced, moved or removed. */
  static String ofJson(String original, Random random) {
    if (random.nextInt(5) == 0) return new String(of(original.getBytes(UTF_8), random), UTF_8);
    JsonNode root = Failable.get(() -> Documents.JSON.readTree(original));
    List<JsonNode> nodes = new ArrayList<>(List.of(root));
    for (int i = 0; i < nodes.size(); i++) nodes.get(i).forEach(nodes::add);
    List<JsonNode> parents = nodes.stream().filter(node -> !node.isEmpty()).toList();
    for (int edits = 1 + random.nextInt(2); edits > 0 && !parents.isEmpty(); edits--) {
      JsonNode parent = parents.get(random.nextInt(parents.size()));
      if (parent.isEmpty()) continue;
      int at = random.nextInt(parent.size());
      JsonNode value =
          random.nextInt(3) == 0
              ? nodes.get(random.nextInt(nodes.size())).deepCopy()
              : Documents.JSON
                  .getNodeFactory()
                  .rawValueNode(new RawValue(VALUES.get(random.nextInt(VALUES.size()))));
      if (parent instanceof ArrayNode array) array.set(at, value);
      else if (random.nextInt(4) == 0)
        ((ObjectNode) parent).remove(List.copyOf(parent.properties()).get(at).getKey());
      else ((ObjectNode) parent).set(List.copyOf(parent.properties()).get(at).getKey(), value);
    }
    return root.toString();
  }
}
