package io.winnow.format;

import com.google.protobuf.ByteString;
import com.google.protobuf.DescriptorProtos.DescriptorProto;
import com.google.protobuf.DescriptorProtos.Edition;
import com.google.protobuf.DescriptorProtos.EnumDescriptorProto;
import com.google.protobuf.DescriptorProtos.FeatureSet;
import com.google.protobuf.DescriptorProtos.FieldDescriptorProto;
import com.google.protobuf.DescriptorProtos.FileDescriptorProto;
import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.Descriptors.EnumValueDescriptor;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Descriptors.FileDescriptor;
import com.google.protobuf.DynamicMessage;
import com.google.protobuf.Message;
import com.google.protobuf.TimestampProto;
import com.google.protobuf.WrappersProto;
import java.math.BigInteger;
import java.time.Instant;
import java.util.Base64;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.SplittableRandom;
import org.apache.commons.lang3.function.Failable;

/**
 * Seeded random descriptors in each syntax, their messages, and what protobuf-java reads from them.
 */
public final class RandomProto {
  private static final List<FieldDescriptorProto.Type> SCALARS =
      EnumSet.complementOf(
              EnumSet.of(
                  FieldDescriptorProto.Type.TYPE_GROUP, FieldDescriptorProto.Type.TYPE_MESSAGE))
          .stream()
          .toList();

  private final Random random;
  private final String syntax;
  private final FileDescriptorProto.Builder file =
      FileDescriptorProto.newBuilder().setName("r.proto");
  public final Descriptor root;

  public RandomProto(long seed) {
    random = new Random(new SplittableRandom(seed).nextLong());
    syntax = List.of("proto2", "proto3", "editions").get(random.nextInt(3));
    file.setSyntax(syntax)
        .addDependency("google/protobuf/timestamp.proto")
        .addDependency("google/protobuf/wrappers.proto");
    if (syntax.equals("editions")) file.setEdition(Edition.EDITION_2023);
    EnumDescriptorProto.Builder colours = file.addEnumTypeBuilder().setName("Colour");
    colours.addValueBuilder().setName("NONE").setNumber(0);
    colours.addValueBuilder().setName("BLUE").setNumber(-7);
    String name = message(2);
    root =
        Failable.get(
                () ->
                    FileDescriptor.buildFrom(
                        file.build(),
                        new FileDescriptor[] {
                          TimestampProto.getDescriptor(), WrappersProto.getDescriptor()
                        }))
            .findMessageTypeByName(name);
  }

  private String message(int depth) {
    DescriptorProto.Builder message = file.addMessageTypeBuilder();
    message.setName("M" + file.getMessageTypeCount());
    int members = random.nextInt(2) * 2;
    if (members > 0) message.addOneofDeclBuilder().setName("choice");
    for (int i = 0, count = 1 + members + random.nextInt(5); i < count; i++) {
      FieldDescriptorProto.Builder field =
          field("f" + i, random.nextInt(9) == 0 ? 30_000 + i : 1 + 9 * i, depth);
      int shape = i < members ? -1 : random.nextInt(6);
      if (shape < 0) field.setOneofIndex(0);
      if (shape == 0) field.setLabel(FieldDescriptorProto.Label.LABEL_REPEATED);
      if (shape == 1) {
        DescriptorProto.Builder entry = message.addNestedTypeBuilder().setName("F" + i + "Entry");
        entry.addField(
            field("key", 1, 0)
                .clearTypeName()
                .setType(
                    random.nextInt(3) == 0
                        ? FieldDescriptorProto.Type.TYPE_SINT64
                        : FieldDescriptorProto.Type.TYPE_STRING));
        entry
            .addField(field.clone().setName("value").setNumber(2))
            .getOptionsBuilder()
            .setMapEntry(true);
        field
            .setLabel(FieldDescriptorProto.Label.LABEL_REPEATED)
            .setType(FieldDescriptorProto.Type.TYPE_MESSAGE)
            .setTypeName(entry.getName());
      }
      if (shape == 2 && syntax.equals("editions")) {
        FeatureSet.Builder features = field.getOptionsBuilder().getFeaturesBuilder();
        if (field.getType() == FieldDescriptorProto.Type.TYPE_MESSAGE)
          features.setMessageEncoding(FeatureSet.MessageEncoding.DELIMITED);
        else features.setFieldPresence(FeatureSet.FieldPresence.IMPLICIT);
      }
      message.addField(field);
    }
    return message.getName();
  }

  private FieldDescriptorProto.Builder field(String name, int number, int depth) {
    FieldDescriptorProto.Builder field =
        FieldDescriptorProto.newBuilder()
            .setName(name)
            .setNumber(number)
            .setLabel(FieldDescriptorProto.Label.LABEL_OPTIONAL);
    int pick = depth == 0 ? 9 : random.nextInt(9);
    if (pick < 5)
      return field
          .setType(FieldDescriptorProto.Type.TYPE_MESSAGE)
          .setTypeName(
              pick == 0
                  ? ".google.protobuf.Timestamp"
                  : pick == 1 ? ".google.protobuf.UInt32Value" : "." + message(depth - 1));
    field.setType(SCALARS.get(random.nextInt(SCALARS.size())));
    return field.getType() == FieldDescriptorProto.Type.TYPE_ENUM
        ? field.setTypeName(".Colour")
        : field;
  }

  /**
   * One to three messages in a row, which Protobuf merges: fields then come out of order, and
   * again.
   */
  public byte[] record() {
    ByteString bytes = ByteString.EMPTY;
    for (int parts = random.nextBoolean() ? 1 : 2 + random.nextInt(2); parts > 0; parts--)
      bytes = bytes.concat(value(root).toByteString());
    return bytes.toByteArray();
  }

  private Message value(Descriptor type) {
    DynamicMessage.Builder message = DynamicMessage.newBuilder(type);
    for (FieldDescriptor field : type.getFields()) {
      if (field.isRepeated())
        for (int i = random.nextInt(4); i > 0; i--) message.addRepeatedField(field, value(field));
      else if (random.nextInt(3) > 0) message.setField(field, value(field));
    }
    return message.buildPartial();
  }

  private Object value(FieldDescriptor field) {
    long bits = random.nextBoolean() ? random.nextInt(3) : random.nextLong() >> random.nextInt(64);
    if (field.getContainingType().getName().equals("Timestamp"))
      return field.getNumber() == 1
          ? (Object) (bits % 60_000_000_000L)
          : (Object) random.nextInt(1_000_000_000);
    return switch (field.getJavaType()) {
      case INT -> (int) bits;
      case LONG -> bits;
      case FLOAT -> (float) bits / 4;
      case DOUBLE -> (double) bits / 4;
      case BOOLEAN -> bits > 0;
      case STRING -> List.of("", "a", "é😀", "k" + bits).get(random.nextInt(4));
      case BYTE_STRING -> ByteString.copyFrom(BigInteger.valueOf(bits).toByteArray());
      case ENUM -> field.getEnumType().getValues().get(random.nextInt(2));
      case MESSAGE -> value(field.getMessageType());
    };
  }

  /** A message as the docs say that it lands, from protobuf-java's reading of it. */
  public static Object expected(Message message) {
    Descriptor type = message.getDescriptorForType();
    List<FieldDescriptor> fields = type.getFields();
    if (type.getName().equals("Timestamp"))
      return Instant.ofEpochSecond(
              (Long) message.getField(fields.get(0)), (Integer) message.getField(fields.get(1)))
          .toString();
    if (type.getName().equals("UInt32Value"))
      return expected(fields.get(0), message.getField(fields.get(0)));
    Map<String, Object> record = new HashMap<>();
    for (FieldDescriptor field : fields) {
      if (field.hasPresence() && !message.hasField(field)) continue;
      Object value = message.getField(field);
      if (field.isMapField()) {
        Map<String, Object> map = new HashMap<>();
        List<FieldDescriptor> pair = field.getMessageType().getFields();
        for (Object entry : (List<?>) value)
          map.put(
              ((Message) entry).getField(pair.get(0)).toString(),
              expected(pair.get(1), ((Message) entry).getField(pair.get(1))));
        record.put(field.getName(), map);
      } else {
        record.put(
            field.getName(),
            value instanceof List<?> items
                ? items.stream().map(item -> expected(field, item)).toList()
                : expected(field, value));
      }
    }
    return record;
  }

  private static Object expected(FieldDescriptor field, Object value) {
    return switch (field.getType()) {
      case MESSAGE, GROUP -> expected((Message) value);
      case ENUM -> ((EnumValueDescriptor) value).getName();
      case BYTES -> Base64.getEncoder().encodeToString(((ByteString) value).toByteArray());
      case UINT32, FIXED32 -> Integer.toUnsignedLong((Integer) value);
      case UINT64, FIXED64 -> new BigInteger(Long.toUnsignedString((Long) value));
      default -> value;
    };
  }
}
