package io.winnow.format;

import static io.winnow.format.Fixtures.columns;
import static io.winnow.format.Fixtures.loose;
import static io.winnow.format.Fixtures.read;
import static io.winnow.format.Fixtures.settings;
import static io.winnow.format.Fixtures.write;
import static org.assertj.core.api.Assertions.assertThat;

import io.winnow.format.json.JsonInput;
import io.winnow.format.json.JsonLines;
import io.winnow.format.write.SharedSchema;
import java.math.BigDecimal;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class JsonInputTest {
  private static byte[] convert(Stream<String> lines, String... settings) {
    return write(
        settings(settings),
        SharedSchema.local(settings(settings)),
        lines.map(line -> new JsonInput(JsonLines.parse(line.replace('\'', '"')))).toList());
  }

  private static Object value(Random random, int depth) {
    return switch (random.nextInt(depth == 0 ? 7 : 11)) {
      case 0 -> null;
      case 1 -> random.nextBoolean();
      case 2 -> random.nextLong() >> random.nextInt(64);
      case 3 -> BigDecimal.valueOf(random.nextInt(10_000), 2);
      case 4 -> new BigDecimal("123456789012345678901234567890.5");
      case 5, 6 -> "text" + random.nextInt(3);
      case 7 -> Stream.generate(() -> value(random, depth - 1)).limit(random.nextInt(3)).toList();
      default -> {
        Map<String, Object> object = new HashMap<>();
        for (int i = random.nextInt(4); i > 0; i--)
          object.put(
              List.of("a", "A", "b c", "", "value", "1").get(random.nextInt(6)),
              value(random, depth - 1));
        yield object;
      }
    };
  }

  @ParameterizedTest
  @MethodSource("io.winnow.format.RoundTripTest#seeds")
  void conflictingTypesLoseNothing(int seed) {
    Random random = new Random(seed * 7919L);
    List<Object> values =
        Stream.generate(
                () ->
                    seed % 2 == 0
                        ? Collections.singletonMap("f", value(random, 3))
                        : value(random, 3))
            .filter(Objects::nonNull)
            .limit(80)
            .<Object>map(v -> v)
            .toList();
    assertThat(
            loose(
                read(
                    convert(
                        values.stream().map(Documents::text),
                        "map.shredding.columns=*",
                        "map.shredding.sample.records=" + (1 + seed)))))
        .isEqualTo(loose(values));
  }

  @Test
  void aSecondTypeGetsASecondColumn() {
    assertThat(columns(convert(Stream.of("{'a':1}", "{'a':2}", "{'a':'x'}"))))
        .containsExactly("a", "a__string");
  }

  @Test
  void anObjectWithUnboundedKeysIsAMap() {
    assertThat(
            columns(
                convert(
                    IntStream.range(0, 200)
                        .mapToObj(i -> "{'user':{'id':1},'by':{'all':1,'user" + i + "':2}}"),
                    "map.shredding.columns=*")))
        .containsExactly("user.id", "by.key_value.key", "by.key_value.value", "by__all");
  }
}
