package io.winnow.bench;

import static java.util.Objects.requireNonNull;

import com.google.protobuf.DescriptorProtos.DescriptorProto;
import com.google.protobuf.DescriptorProtos.FieldDescriptorProto;
import com.google.protobuf.DescriptorProtos.FileDescriptorProto;
import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.Descriptors.DescriptorValidationException;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Descriptors.FileDescriptor;
import com.google.protobuf.DynamicMessage;
import com.google.protobuf.Message;
import io.winnow.format.avro.AvroFiles;
import io.winnow.format.schema.Type;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericRecord;

/** A data set as a Protobuf producer would send it: proto3, with presence for what may be null. */
final class AsProtobuf {
  private final FileDescriptorProto.Builder file =
      FileDescriptorProto.newBuilder().setName("data.proto").setSyntax("proto3");
  private final Schema schema;
  final Descriptor descriptor;

  AsProtobuf(Schema schema) throws DescriptorValidationException {
    this.schema = schema;
    String root = message(schema, 0);
    descriptor =
        FileDescriptor.buildFrom(file.build(), new FileDescriptor[0]).findMessageTypeByName(root);
  }

  private static List<Schema> branches(Schema schema) {
    return schema.isUnion()
        ? schema.getTypes().stream().filter(branch -> !branch.isNullable()).toList()
        : List.of(schema);
  }

  /**
   * A record's fields; a union's members; or for a list or map inside another, one field that holds
   * it.
   */
  private static List<Schema> parts(Schema schema) {
    return schema.getType() == Schema.Type.RECORD
        ? schema.getFields().stream().map(Schema.Field::schema).toList()
        : branches(schema);
  }

  private String message(Schema type, int depth) {
    if (depth > Type.MAX_DEPTH)
      throw new IllegalArgumentException("this benchmark takes no recursive schema");
    DescriptorProto.Builder message = file.addMessageTypeBuilder();
    message.setName("M" + file.getMessageTypeCount());
    List<Schema> parts = parts(type);
    for (int i = 0; i < parts.size(); i++) {
      Schema part =
          branches(parts.get(i)).size() == 1 ? branches(parts.get(i)).get(0) : parts.get(i);
      String name =
          type.getType() == Schema.Type.RECORD ? type.getFields().get(i).name() : "member" + i;
      FieldDescriptorProto.Builder field =
          single(
              name,
              i + 1,
              part.getType() == Schema.Type.ARRAY
                  ? part.getElementType()
                  : part.getType() == Schema.Type.MAP ? part.getValueType() : part,
              depth);
      if (part.getType() == Schema.Type.MAP) {
        DescriptorProto.Builder entry =
            message
                .addNestedTypeBuilder()
                .setName("Entry" + i)
                .addField(single("key", 1, Schema.create(Schema.Type.STRING), depth))
                .addField(field.clone().setName("value").setNumber(2));
        entry.getOptionsBuilder().setMapEntry(true);
        field.setType(FieldDescriptorProto.Type.TYPE_MESSAGE).setTypeName(entry.getName());
      }
      if (part.getType() == Schema.Type.MAP || part.getType() == Schema.Type.ARRAY) {
        field.setLabel(FieldDescriptorProto.Label.LABEL_REPEATED);
      } else if (type.isUnion() || parts.get(i).isNullable()) {
        field.setProto3Optional(true).setOneofIndex(message.getOneofDeclCount());
        message.addOneofDeclBuilder().setName("_oneof" + i);
      }
      message.addField(field);
    }
    return message.getName();
  }

  private FieldDescriptorProto.Builder single(String name, int number, Schema given, int depth) {
    Schema type = branches(given).size() == 1 ? branches(given).get(0) : given;
    FieldDescriptorProto.Builder field =
        FieldDescriptorProto.newBuilder()
            .setName(name)
            .setNumber(number)
            .setLabel(FieldDescriptorProto.Label.LABEL_OPTIONAL);
    return switch (branches(type).isEmpty() ? Schema.Type.NULL : type.getType()) {
      case BOOLEAN, NULL -> field.setType(FieldDescriptorProto.Type.TYPE_BOOL);
      case INT, LONG -> field.setType(FieldDescriptorProto.Type.TYPE_INT64);
      case FLOAT, DOUBLE -> field.setType(FieldDescriptorProto.Type.TYPE_DOUBLE);
      case STRING, ENUM, BYTES, FIXED -> field.setType(FieldDescriptorProto.Type.TYPE_STRING);
      case RECORD, UNION, ARRAY, MAP ->
          field
              .setType(FieldDescriptorProto.Type.TYPE_MESSAGE)
              .setTypeName("." + message(type, depth + 1));
    };
  }

  byte[] encode(byte[] avro) {
    return message(descriptor, schema, requireNonNull(AvroFiles.decode(schema, schema, avro, 0)))
        .toByteArray();
  }

  private static Message message(Descriptor type, Schema schema, Object datum) {
    DynamicMessage.Builder message = DynamicMessage.newBuilder(type);
    List<Schema> parts = parts(schema);
    for (int i = 0; i < parts.size(); i++) {
      boolean chosen =
          !schema.isUnion()
              || schema
                  .getTypes()
                  .get(GenericData.get().resolveUnion(schema, datum))
                  .equals(parts.get(i));
      Object value =
          schema.getType() == Schema.Type.RECORD
              ? ((GenericRecord) datum).get(i)
              : chosen ? datum : null;
      if (value != null) set(message, type.getFields().get(i), parts.get(i), value);
    }
    return message.build();
  }

  private static void set(
      DynamicMessage.Builder message, FieldDescriptor field, Schema given, Object value) {
    Schema schema = branches(given).get(0);
    if (field.isMapField()) {
      List<FieldDescriptor> pair = field.getMessageType().getFields();
      ((Map<?, ?>) value)
          .forEach(
              (key, item) -> {
                if (item != null)
                  message.addRepeatedField(
                      field,
                      DynamicMessage.newBuilder(field.getMessageType())
                          .setField(pair.get(0), key.toString())
                          .setField(pair.get(1), single(pair.get(1), schema.getValueType(), item))
                          .build());
              });
    } else if (field.isRepeated()) {
      for (Object item : (Collection<?>) value)
        if (item != null)
          message.addRepeatedField(field, single(field, schema.getElementType(), item));
    } else {
      message.setField(field, single(field, given, value));
    }
  }

  private static Object single(FieldDescriptor field, Schema given, Object value) {
    return switch (field.getType()) {
      case MESSAGE ->
          message(
              field.getMessageType(),
              branches(given).size() == 1 ? branches(given).get(0) : given,
              value);
      case INT64 -> ((Number) value).longValue();
      case DOUBLE -> ((Number) value).doubleValue();
      case STRING -> value.toString();
      default -> value;
    };
  }
}
