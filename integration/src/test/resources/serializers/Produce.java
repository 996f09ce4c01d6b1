import com.google.protobuf.DescriptorProtos.FileDescriptorProto;
import com.google.protobuf.Descriptors.FileDescriptor;
import com.google.protobuf.DynamicMessage;
import com.google.protobuf.TextFormat;
import java.util.HashMap;
import java.util.Map;
import java.util.UUID;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericRecordBuilder;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.Serializer;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * Sends four orders through a registry's own serializers, on that registry's class path: Avro and
 * Protobuf, each in two framings. Arguments: apicurio or glue, the broker, the registry.
 */
public class Produce {
  private static final String AVRO =
      """
      {"type":"record","name":"Order","fields":[{"name":"id","type":"long"},
       {"name":"tags","type":{"type":"map","values":"string"}}]}""";

  private static final String PROTO =
      """
      name: "shop.proto" package: "shop" syntax: "proto3"
      message_type { name: "Zone" field { name: "code" number: 1 type: TYPE_INT32 label: LABEL_OPTIONAL } }
      message_type { name: "Address" field { name: "city" number: 1 type: TYPE_STRING label: LABEL_OPTIONAL } }
      message_type {
        name: "Order"
        field { name: "id" number: 1 type: TYPE_INT64 label: LABEL_OPTIONAL }
        field { name: "tags" number: 2 type: TYPE_MESSAGE type_name: ".shop.Order.TagsEntry" label: LABEL_REPEATED }
        nested_type {
          name: "TagsEntry" options { map_entry: true }
          field { name: "key" number: 1 type: TYPE_STRING label: LABEL_OPTIONAL }
          field { name: "value" number: 2 type: TYPE_STRING label: LABEL_OPTIONAL }
        }
      }""";

  public static void main(String[] args) throws Exception {
    for (int id = 0; id < 4; id++) {
      boolean avro = id < 2;
      boolean plain = id % 2 == 0;
      try (KafkaProducer<String, Object> producer =
          new KafkaProducer<>(
              Map.of("bootstrap.servers", args[1]),
              new StringSerializer(),
              args[0].equals("glue") ? glue(args[2], avro, plain) : apicurio(args[2], avro, plain))) {
        producer.send(new ProducerRecord<>(args[0], avro ? avro(id) : protobuf(id))).get();
      }
    }
    System.exit(0);
  }

  private static Object avro(long id) {
    return new GenericRecordBuilder(new Schema.Parser().parse(AVRO))
        .set("id", id)
        .set("tags", Map.of("größe", "v" + id, "authorization", "hunter2"))
        .build();
  }

  private static Object protobuf(long id) throws Exception {
    FileDescriptor file =
        FileDescriptor.buildFrom(
            TextFormat.parse(PROTO, FileDescriptorProto.class), new FileDescriptor[0]);
    DynamicMessage.Builder order = DynamicMessage.newBuilder(file.findMessageTypeByName("Order"));
    TextFormat.merge(
        "id: %d tags { key: 'größe' value: 'v%d' } tags { key: 'authorization' value: 'hunter2' }"
            .formatted(id, id),
        order);
    return order.build();
  }

  /** The id goes before the value, or else in a header. */
  private static Serializer<Object> apicurio(String url, boolean avro, boolean plain)
      throws Exception {
    Serializer<Object> serializer =
        create(
            "io.apicurio.registry.serde."
                + (avro ? "avro.AvroKafkaSerializer" : "protobuf.ProtobufKafkaSerializer"),
            new Class<?>[0]);
    serializer.configure(
        Map.of(
            "apicurio.registry.url", url,
            "apicurio.registry.auto-register", "true",
            "apicurio.registry.headers.enabled", Boolean.toString(!plain)),
        false);
    return serializer;
  }

  /** Plain, or else compressed. Given a schema's id, the serializer calls no registry. */
  private static Serializer<Object> glue(String url, boolean avro, boolean plain) throws Exception {
    Map<String, Object> config = new HashMap<>();
    config.put("region", "us-east-1");
    config.put("endpoint", url);
    config.put("dataFormat", avro ? "AVRO" : "PROTOBUF");
    config.put("compression", plain ? "NONE" : "ZLIB");
    System.setProperty("aws.accessKeyId", "id");
    System.setProperty("aws.secretAccessKey", "secret");
    return create(
        "com.amazonaws.services.schemaregistry.serializers.GlueSchemaRegistryKafkaSerializer",
        new Class<?>[] {Map.class, UUID.class},
        config,
        new UUID(0, avro ? 1 : 2));
  }

  @SuppressWarnings("unchecked")
  private static Serializer<Object> create(String name, Class<?>[] types, Object... arguments)
      throws Exception {
    return (Serializer<Object>) Class.forName(name).getConstructor(types).newInstance(arguments);
  }
}
