package io.winnow.bench;

import static java.util.stream.Collectors.joining;

import io.winnow.format.avro.AvroFiles;
import java.util.List;
import java.util.SplittableRandom;
import java.util.UUID;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.avro.Schema;
import org.apache.avro.SchemaBuilder;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericRecord;

/**
 * A plain record, where Winnow has least to gain: 25 fields, all filled, and about 1,200 bytes as
 * JSON. It is seeded, and none repeats.
 */
final class FlatRecords {
  private static final Schema SCHEMA =
      SchemaBuilder.record("PageView")
          .fields()
          .requiredString("event_id")
          .requiredLong("event_time")
          .requiredString("event_type")
          .requiredLong("user_id")
          .requiredString("session_id")
          .requiredString("page_url")
          .requiredString("page_title")
          .requiredString("referrer")
          .requiredString("user_agent")
          .requiredString("ip_address")
          .requiredString("country")
          .requiredString("city")
          .requiredString("language")
          .requiredString("device_type")
          .requiredInt("screen_width")
          .requiredInt("screen_height")
          .requiredString("campaign")
          .requiredLong("product_id")
          .requiredString("category")
          .requiredDouble("price")
          .requiredInt("quantity")
          .requiredString("currency")
          .requiredBoolean("logged_in")
          .requiredInt("load_millis")
          .requiredString("comment")
          .endRecord();
  private static final List<String> TYPES =
      List.of("view", "click", "scroll", "search", "add_to_cart", "checkout");
  private static final List<String> DEVICES = List.of("phone", "desktop", "tablet");
  private static final List<String> SYSTEMS =
      List.of(
          "Linux; Android 14; K",
          "Windows NT 10.0; Win64; x64",
          "Macintosh; Intel Mac OS X 10_15_7",
          "X11; Linux x86_64");
  private static final List<String> CURRENCIES = List.of("USD", "EUR", "GBP", "JPY");
  private static final int VOCABULARY = 5000;

  private final SplittableRandom random = new SplittableRandom(1);
  private final List<String> words = Stream.generate(this::newWord).limit(VOCABULARY).toList();

  private FlatRecords() {}

  static DataSet generate(int count) {
    FlatRecords records = new FlatRecords();
    return new DataSet(
        "flat", SCHEMA, IntStream.range(0, count).mapToObj(records::record).toList());
  }

  private String newWord() {
    StringBuilder word = new StringBuilder();
    for (int syllables = 1 + random.nextInt(4); syllables > 0; syllables--)
      word.append("tnsrhldcmfpgwybvk".charAt(skewed(17))).append("eaoiu".charAt(skewed(5)));
    return word.toString();
  }

  /** Small numbers are common, as the most used words, pages and places are. */
  private int skewed(int bound) {
    return (int) Math.pow(bound + 1, random.nextDouble()) - 1;
  }

  private String oneOf(List<String> choices) {
    return choices.get(skewed(choices.size()));
  }

  private String words(int count, String separator) {
    return Stream.generate(() -> oneOf(words)).limit(count).collect(joining(separator));
  }

  private String uuid() {
    return new UUID(random.nextLong(), random.nextLong()).toString();
  }

  private byte[] record(int index) {
    int product = skewed(200_000);
    int screen = skewed(40);
    List<Object> values =
        List.of(
            uuid(),
            1_767_225_600_000L + 7L * index + random.nextInt(2000),
            oneOf(TYPES),
            (long) random.nextInt(5_000_000),
            uuid(),
            "https://shop.example/"
                + words(4, "/")
                + "/"
                + product
                + "?ref="
                + Long.toString(random.nextLong() >>> 24, 36),
            words(12, " "),
            "https://search.example/results?q=" + words(6, "+"),
            "Mozilla/5.0 ("
                + oneOf(SYSTEMS)
                + ") AppleWebKit/537.36 (KHTML, like Gecko) Chrome/"
                + (140 - skewed(30))
                + ".0.0.0 Safari/537.36",
            "10." + random.nextInt(256) + "." + random.nextInt(256) + "." + random.nextInt(256),
            words.get(skewed(120)),
            words.get(skewed(3000)),
            words.get(skewed(30)),
            oneOf(DEVICES),
            360 + 40 * screen,
            640 + 20 * screen,
            "campaign-" + skewed(400),
            (long) product,
            words.get(product % 300),
            (100 + product * 7919L % 50_000) / 100.0,
            1 + skewed(9),
            oneOf(CURRENCIES),
            random.nextBoolean(),
            40 + skewed(5000),
            words(45 + random.nextInt(40), " "));
    GenericRecord record = new GenericData.Record(SCHEMA);
    for (int i = 0; i < values.size(); i++) record.put(i, values.get(i));
    return AvroFiles.encode(SCHEMA, record);
  }
}
