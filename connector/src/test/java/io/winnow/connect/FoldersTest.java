package io.winnow.connect;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.winnow.connect.config.SinkSettings;
import io.winnow.connect.partition.Folders;
import io.winnow.format.BadRecordException;
import io.winnow.format.Fixtures;
import java.util.List;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.generic.GenericRecordBuilder;
import org.apache.kafka.connect.sink.SinkRecord;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FoldersTest {
  private static final Schema SCHEMA =
      Fixtures.schema(
          "{'type':'record','name':'R','fields':[{'name':'n','type':'long'},{'name':'user','type':{'type':'record','name':'U','fields':[{'name':'land','type':['null','string']}]}}]}");

  public static final class ByParity implements Partitioner {
    @Override
    public String folder(SinkRecord record, Fields fields) {
      return "../" + Partitioner.segment("odd", (Long) fields.get("n") % 2);
    }
  }

  private static String folder(String settings, String land, long number) {
    SinkSettings sink =
        new SinkSettings(
            Fixtures.config(settings.replace("confluent;", SinkCase.CONFLUENT + ";").split(";")));
    GenericRecord user =
        new GenericRecordBuilder(SCHEMA.getField("user").schema()).set("land", land).build();
    SinkRecord record = SinkCase.record(3, 9, "value", number);
    record.headers().addString("tenant", "a/b");
    return new Folders(sink, CustomPartitioner::load)
        .place(
            record,
            Fixtures.inputs(
                    sink.writer,
                    SCHEMA,
                    List.of(
                        new GenericRecordBuilder(SCHEMA)
                            .set("n", number)
                            .set("user", user)
                            .build()))
                .get(0),
            0)
        .folder();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
      partitioner.class=io.confluent.connect.storage.partitioner.DefaultPartitioner | | 0 | partition=3
      partitioner.class=field;partition.field.name=user.land,n | a:b c | 7 | user.land=a%3Ab c/n=7
      partitioner.class=field;partition.field.name=user.land;partition.names=l | ../../x | 0 | l=..%2F..%2Fx
      partitioner.class=field;partition.field.name=user.land | | 0 | user.land=__HIVE_DEFAULT_PARTITION__
      partitioner.class=field;partition.field.name=user.land | "" | 0 | user.land=__HIVE_DEFAULT_PARTITION__
      confluent;partitioner.class=io.confluent.connect.storage.partitioner.FieldPartitioner;partition.field.name=user.land | | 0 | user.land=null
      confluent;partitioner.class=field;partition.field.name=user.land | a:b/c | 0 | user.land=a:b%2Fc
      partitioner.class=io.confluent.connect.storage.partitioner.DailyPartitioner;timestamp.extractor=Record | | 1735552800000 | year=2024/month=12/day=30
      partitioner.class=hourly;timestamp.extractor=Record;timezone=Europe/Berlin | | 1711846800000 | year=2024/month=03/day=31/hour=03
      partitioner.class=daily;timestamp.extractor=Record;timezone=Europe/Berlin | | 1730068200000 | year=2024/month=10/day=27
      partitioner.class=time;path.format=MMMM/HHmm;locale=de-DE;partition.duration.ms=900000;timestamp.extractor=RecordField;timestamp.field=n;timestamp.unit=seconds | | 1735553900 | Dezember/1015
      partitioner.class=daily;timestamp.extractor=RecordField;timestamp.field=n;timestamp.unit=nanoseconds | | -1 | year=1969/month=12/day=31
      partitioner.class=daily;timestamp.extractor=RecordField;timestamp.field=user.land | 2020-02-29T23:30:00-02:00 | 0 | year=2020/month=03/day=01
      partitioner.class=field-and-time;partition.field.name=n;path.format='y'=YYYY;partition.duration.ms=1000 | | 4 | n=4/y=1970
      partitioner.class=hourly;timestamp.extractor=RecordField;timestamp.field=user.land | 2021-09-13 10:15:30 | 0 | year=2021/month=09/day=13/hour=10
      partitioner.class=hourly;timestamp.extractor=RecordField;timestamp.field=user.land;timestamp.format=dd/MMM/yyyy:HH:mm:ss Z | 13/Sep/2021:10:15:30 +0200 | 0 | year=2021/month=09/day=13/hour=08
      partitioner.class=daily;timestamp.extractor=RecordField;timestamp.field=n;timestamp.unit=milliseconds | | 1631528130 | year=1970/month=01/day=19
      confluent;partitioner.class=daily;timestamp.extractor=RecordField;timestamp.field=n | | 1631528130 | year=1970/month=01/day=19
      partitioner.class=key | | 0 | key=k9
      partitioner.class=header;partition.field.name=tenant | | 0 | tenant=a%2Fb
      partitioner.class=io.winnow.connect.FoldersTest$ByParity | | 5 | %2E./odd=1
      """)
  void aRecordGetsItsFolder(String settings, String land, long number, String folder) {
    assertThat(folder(settings, land, number)).isEqualTo(folder);
  }

  @Test
  void veryLongValuesAreCutAndStayApart() {
    String settings = "partitioner.class=field;partition.field.name=user.land";
    assertThat(folder(settings, "x".repeat(5000), 0))
        .hasSizeLessThan(255)
        .isNotEqualTo(folder(settings, "x".repeat(5001), 0));
  }

  @Test
  void aMissingFieldOrAnImpossibleTimeMakesABadRecord() {
    assertThatThrownBy(
            () -> folder("partitioner.class=field;partition.field.name=user.town", "", 0))
        .isInstanceOf(BadRecordException.class)
        .hasMessageStartingWith("field user.town");
    assertThatThrownBy(
            () ->
                folder(
                    "partitioner.class=daily;timestamp.extractor=RecordField;timestamp.field=n",
                    "",
                    1735552800000000L))
        .hasMessageContaining("timestamp.unit");
  }

  @Test
  void aNumberThatIsProbablySecondsNeedsItsUnit() {
    assertThatThrownBy(
            () ->
                folder(
                    "partitioner.class=daily;timestamp.extractor=RecordField;timestamp.field=n",
                    "",
                    1631528130))
        .isInstanceOf(BadRecordException.class)
        .hasMessageContainingAll("field n", "2021-09-13T10:15:30Z in seconds", "timestamp.unit");
  }
}
