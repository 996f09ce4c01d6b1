package io.winnow.integration.stack;

import io.apicurio.registry.utils.converter.avro.AvroData;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.io.BinaryDecoder;
import org.apache.avro.io.DecoderFactory;
import org.apache.kafka.connect.data.SchemaAndValue;
import org.apache.kafka.connect.errors.DataException;
import org.apache.kafka.connect.storage.Converter;
import org.jspecify.annotations.Nullable;

/** Wire-format Avro to Structs through AvroData, as Confluent's AvroConverter does it. */
public final class StructConverter implements Converter {
  private final AvroData avroData = new AvroData(100);
  private final Map<Integer, GenericDatumReader<Object>> readers = new HashMap<>();
  private Rest registry = new Rest("");
  private @Nullable BinaryDecoder decoder;

  public StructConverter() {}

  @Override
  public void configure(Map<String, ?> config, boolean isKey) {
    registry = new Rest(String.valueOf(config.get("schema.registry.url")));
  }

  @Override
  public byte[] fromConnectData(
      String topic, org.apache.kafka.connect.data.Schema schema, Object value) {
    throw new UnsupportedOperationException("this converter is for sinks");
  }

  @Override
  public SchemaAndValue toConnectData(String topic, byte @Nullable [] value) {
    if (value == null) return SchemaAndValue.NULL;
    if (value.length < 5 || value[0] != 0) throw new DataException("wrong magic byte");
    GenericDatumReader<Object> reader =
        readers.computeIfAbsent(
            ByteBuffer.wrap(value).getInt(1),
            id ->
                new GenericDatumReader<>(
                    new Schema.Parser()
                        .parse(
                            registry
                                .call("GET", "/schemas/ids/" + id, null)
                                .path("schema")
                                .asText())));
    decoder = DecoderFactory.get().binaryDecoder(value, 5, value.length - 5, decoder);
    try {
      return avroData.toConnectData(reader.getSchema(), reader.read(null, decoder));
    } catch (IOException e) {
      throw new DataException(e);
    }
  }
}
