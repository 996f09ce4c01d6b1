"""Sends three orders through Confluent's serializers. Arguments: the broker, the registry."""

import json
import sys

from confluent_kafka import Producer
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format

AVRO = {
    "type": "record",
    "name": "Order",
    "fields": [
        {"name": "id", "type": "long"},
        {"name": "tags", "type": {"type": "map", "values": "string"}},
    ],
}
JSON = {
    "title": "Order",
    "type": "object",
    "properties": {
        "id": {"type": "integer"},
        "tags": {"type": "object", "additionalProperties": {"type": "string"}},
    },
}
PROTO = """
name: "shop.proto" package: "shop" syntax: "proto3"
message_type { name: "Zone" }
message_type {
  name: "Order"
  field { name: "id" number: 1 type: TYPE_INT64 label: LABEL_OPTIONAL }
  field { name: "tags" number: 2 type: TYPE_MESSAGE type_name: ".shop.Order.TagsEntry" label: LABEL_REPEATED }
  nested_type {
    name: "TagsEntry" options { map_entry: true }
    field { name: "key" number: 1 type: TYPE_STRING label: LABEL_OPTIONAL }
    field { name: "value" number: 2 type: TYPE_STRING label: LABEL_OPTIONAL }
  }
}"""


def order(number):
    return {"id": number, "tags": {"größe": f"v{number}", "authorization": "hunter2"}}


pool = descriptor_pool.DescriptorPool()
pool.Add(text_format.Parse(PROTO, descriptor_pb2.FileDescriptorProto()))
Order = message_factory.GetMessageClass(pool.FindMessageTypeByName("shop.Order"))

registry = SchemaRegistryClient({"url": sys.argv[2]})
producer = Producer({"bootstrap.servers": sys.argv[1], "enable.metrics.push": False})
context = SerializationContext("confluent", MessageField.VALUE)
for serializer, value in [
    (AvroSerializer(registry, json.dumps(AVRO)), order(0)),
    (JSONSerializer(json.dumps(JSON), registry), order(1)),
    (ProtobufSerializer(Order, registry, {"use.deprecated.format": False}), Order(**order(2))),
]:
    producer.produce("confluent", serializer(value, context))
sys.exit(producer.flush(60))
