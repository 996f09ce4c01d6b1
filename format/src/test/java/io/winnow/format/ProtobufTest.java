package io.winnow.format;

import static io.winnow.format.Fixtures.columns;
import static io.winnow.format.Fixtures.loose;
import static io.winnow.format.Fixtures.read;
import static io.winnow.format.Fixtures.settings;
import static io.winnow.format.Fixtures.write;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.DynamicMessage;
import io.winnow.format.mask.Mask;
import io.winnow.format.proto.ProtoDescriptors;
import io.winnow.format.proto.ProtoPlan;
import io.winnow.format.write.SharedSchema;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.lang3.function.Failable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class ProtobufTest {
  private final LongAdder unknown = new LongAdder();

  private byte[] convert(Descriptor type, List<byte[]> records, String... config) {
    ProtoPlan plan = new ProtoPlan(type, Mask.NONE, settings(config), unknown::add);
    return write(
        settings(config),
        SharedSchema.local(),
        records.stream().flatMap(bytes -> plan.read(bytes, 0).stream()).toList());
  }

  @ParameterizedTest
  @MethodSource("io.winnow.format.RoundTripTest#seeds")
  void randomMessagesLandAsProtobufJavaReadsThem(int seed) {
    RandomProto proto = new RandomProto(seed);
    List<byte[]> records = Stream.generate(proto::record).limit(40).toList();
    byte[] file =
        convert(
            proto.root,
            records,
            "map.shredding.columns=*",
            "map.shredding.sample.records=" + (1 + seed % 20),
            "map.shredding.layout=" + List.of("sidecar", "copy", "variant").get(seed % 3));
    assertThat(loose(read(file)))
        .isEqualTo(
            loose(
                records.stream()
                    .map(
                        bytes ->
                            RandomProto.expected(
                                Failable.get(() -> DynamicMessage.parseFrom(proto.root, bytes))))
                    .toList()));
    assertThat(unknown.sum()).isZero();
  }

  /** The bytes are written out by hand, from the encoding's specification. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
      syntax="proto3"; message M { int32 a=1; optional int32 b=2; string s=3; repeated int32 l=4; } | `` | {a=0, b=null, s=, l=[]} | 0
      syntax="proto2"; message M { required int32 a=1; optional int32 b=2 [default=5]; } | 0800 | {a=0, b=null} | 0
      edition="2023"; message M { int32 a=1; int32 b=2 [features.field_presence=IMPLICIT]; reserved c, d; } | `` | {a=null, b=0} | 0
      edition="2023"; option features = { field_presence: IMPLICIT }; message M { int32 a=1; N n=2 [features.message_encoding=DELIMITED]; } message N { bool t=1; } | 13080114 | {a=0, n={t=true}} | 0
      syntax="proto2"; message M { repeated group Item=1 { optional sint32 n=2; } } | 0b10030c0b0c | {item=[{n=-2}, {n=null}]} | 0
      syntax="proto3"; message M { repeated fixed32 l=1; bool b=2; } | 0d0100000010010a08ffffffff02000000 | {l=[1, 4294967295, 2], b=true} | 0
      syntax="proto3"; message M { uint64 u=1; } | 08ffffffffffffffffff01 | {u=18446744073709551615} | 0
      syntax="proto3"; message M { oneof o { int32 a=1; string s=2; } } | 0805120178 | {a=null, s=x} | 0
      syntax="proto3"; enum E { A=0; B=1; } message M { E e=1; repeated E l=2; } | 080912020107 | {e=9, l=[B, 7]} | 0
      syntax="proto3"; message M { map<int32, string> m=1; } | 0a0512017808010a0508011201790a00 | {m={1=y, 0=}} | 0
      syntax="proto3"; message M { int32 a=1; } | 0801100212001d000000000a0178 | {a=1, _unknown={=EAISAB0AAAAACgF4}} | 4
      syntax="proto3"; message M { repeated N l=1; } message N { bool t=1; } | 0a000a021005 | {l=[{t=false}, {t=false}], _unknown={l[1]=EAU=}} | 1
      syntax="proto3"; import "google/type/date.proto"; import "google/type/timeofday.proto"; import "google/type/money.proto"; message M { google.type.Date d=1; google.type.TimeOfDay t=2; google.type.Money m=3; } | 0a0708e50f1009180d1206080a100f20071a021005 | {d=2021-09-13, t=10:15:00.000000007, m={currency_code=, units=5, nanos=0}} | 0
      syntax="proto3"; import "confluent/type/decimal.proto"; message M { confluent.type.Decimal a=1 [(confluent.field_meta) = { params: [ { value: "10", key: "precision" }, { key: "scale", value: "3" } ] }]; confluent.type.Decimal b=2; } | 0a060a023039180212060a0230391802 | {a=123.450, b=123.45} | 0
      syntax="proto3"; import "additionalTypes/decimal.proto"; message M { additionalTypes.Decimal d=1; } | 0a0a08051080cab5ee012002 | {d=5.50} | 0
      syntax="proto3"; package p.q; message M { int32 n=1; M next=2; } | 08011206080212020803 | {n=1, next={n=2, next={n=3}}} | 0
      syntax="proto3"; import "google/protobuf/struct.proto"; import "confluent/meta.proto"; message M { google.protobuf.Struct s=1 [(confluent.field_meta).doc="x"]; } | 0a140a070a0161120220010a090a0162120432020a00 | {s={a=true, b=[null]}} | 0
      syntax="proto3"; import "google/protobuf/wrappers.proto"; message M { google.protobuf.StringValue a=1; google.protobuf.StringValue b=2; } | 0a00 | {a=, b=null} | 0
      """)
  void eachFeatureOfTheLanguageLands(String text, String hex, String row, int unknownFields) {
    Descriptor type = ProtoDescriptors.ofSchema(text, Map.of()).getMessageTypes().get(0);
    assertThat(read(convert(type, List.of(HexFormat.of().parseHex(hex)))))
        .singleElement()
        .hasToString(row);
    assertThat(unknown.sum()).isEqualTo(unknownFields);
  }

  @Test
  void absentFieldsWithPresenceGetNoColumn() {
    String fields =
        IntStream.rangeClosed(1, 5000)
            .mapToObj(i -> "optional string f" + i + "=" + i + ";")
            .collect(joining());
    Descriptor wide =
        ProtoDescriptors.ofSchema("syntax=\"proto3\"; message M {" + fields + "}", Map.of())
            .getMessageTypes()
            .get(0);
    assertThat(columns(convert(wide, List.of(HexFormat.of().parseHex("120178")))))
        .containsExactly("f2");
  }

  @ParameterizedTest
  @CsvSource({
    "0a05, runs past the end",
    "0a01ff, field s: a string is not valid UTF-8",
    "00, field number",
    "0f, wire type 7",
    "1206108094ebdc03, field t: a Timestamp is outside"
  })
  void aDamagedMessageIsABadRecord(String hex, String message) {
    Descriptor type =
        ProtoDescriptors.ofSchema(
                "syntax=\"proto3\"; import \"google/protobuf/timestamp.proto\"; message M { string s=1; google.protobuf.Timestamp t=2; }",
                Map.of())
            .getMessageTypes()
            .get(0);
    assertThatThrownBy(() -> convert(type, List.of(HexFormat.of().parseHex(hex))))
        .isInstanceOf(BadRecordException.class)
        .hasMessageContaining(message);
  }

  @Test
  void aTypeFromAnImportThatIsMissingIsNamed() {
    assertThatThrownBy(
            () ->
                ProtoDescriptors.ofSchema(
                    "syntax=\"proto3\"; import \"money.proto\"; message M { shop.Money m=1; }",
                    Map.of()))
        .isInstanceOf(BadRecordException.class)
        .hasMessageContaining("shop.Money");
  }
}
