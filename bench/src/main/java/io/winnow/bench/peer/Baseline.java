package io.winnow.bench.peer;

import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.DynamicMessage;
import com.google.protobuf.MessageOrBuilder;
import io.winnow.format.page.PageOptions;
import java.io.IOException;
import java.io.OutputStream;
import java.util.List;
import java.util.Map;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.io.BinaryDecoder;
import org.apache.avro.io.DecoderFactory;
import org.apache.commons.io.output.CloseShieldOutputStream;
import org.apache.commons.io.output.CountingOutputStream;
import org.apache.commons.io.output.ProxyOutputStream;
import org.apache.commons.lang3.function.FailableFunction;
import org.apache.parquet.avro.AvroParquetWriter;
import org.apache.parquet.column.ParquetProperties;
import org.apache.parquet.conf.PlainParquetConfiguration;
import org.apache.parquet.hadoop.ParquetWriter;
import org.apache.parquet.hadoop.metadata.CompressionCodecName;
import org.apache.parquet.io.OutputFile;
import org.apache.parquet.io.PositionOutputStream;
import org.apache.parquet.proto.ProtoParquetWriter;
import org.apache.parquet.proto.ProtoWriteSupport;

/**
 * parquet-java's writers as sinks use them: their defaults, with statistics and page indexes, and a
 * given codec.
 */
public final class Baseline {
  private Baseline() {}

  public static ParquetWriter<Object> open(Schema schema, PageOptions pages, OutputStream out)
      throws IOException {
    return builder(schema, pages, out).build();
  }

  /** The size of a file with parquet-java's version 2 pages, which use the delta encodings. */
  public static long sizeInVersion2(Schema schema, PageOptions pages, List<byte[]> records)
      throws IOException {
    CountingOutputStream counted = new CountingOutputStream(OutputStream.nullOutputStream());
    FailableFunction<byte[], Object, IOException> decode = decoder(schema);
    try (ParquetWriter<Object> writer =
        builder(schema, pages, counted)
            .withWriterVersion(ParquetProperties.WriterVersion.PARQUET_2_0)
            .build()) {
      for (byte[] record : records) writer.write(decode.apply(record));
    }
    return counted.getByteCount();
  }

  private static AvroParquetWriter.Builder<Object> builder(
      Schema schema, PageOptions pages, OutputStream out) {
    return AvroParquetWriter.builder(outputFile(out))
        .withConf(
            new PlainParquetConfiguration(
                Map.of(
                    "parquet.compression.codec.zstd.level",
                    Integer.toString(pages.level()),
                    "parquet.avro.write-old-list-structure",
                    "false")))
        .withSchema(schema)
        .withDataModel(new GenericData())
        .withCompressionCodec(CompressionCodecName.fromParquet(pages.codec().thrift()));
  }

  /** Writes one file, and returns its size. */
  public static <T> long write(
      Schema schema,
      PageOptions pages,
      OutputStream out,
      Iterable<T> records,
      FailableFunction<T, Object, IOException> toAvro)
      throws IOException {
    ProxyOutputStream kept = CloseShieldOutputStream.wrap(out);
    CountingOutputStream counted = new CountingOutputStream(kept);
    try (ParquetWriter<Object> writer = open(schema, pages, counted)) {
      for (T record : records) writer.write(toAvro.apply(record));
    }
    return counted.getByteCount();
  }

  /** Parses each record to a DynamicMessage for parquet-protobuf, and returns the file's size. */
  public static long writeProtobuf(Descriptor type, PageOptions pages, List<byte[]> records)
      throws IOException {
    CountingOutputStream counted = new CountingOutputStream(OutputStream.nullOutputStream());
    try (ParquetWriter<MessageOrBuilder> writer =
        ProtoParquetWriter.<MessageOrBuilder>builder(outputFile(counted))
            .withConf(
                new PlainParquetConfiguration(
                    Map.of(
                        "parquet.compression.codec.zstd.level",
                        Integer.toString(pages.level()),
                        ProtoWriteSupport.PB_SPECS_COMPLIANT_WRITE,
                        "true")))
            .withDescriptor(type)
            .withCompressionCodec(CompressionCodecName.fromParquet(pages.codec().thrift()))
            .build()) {
      for (byte[] record : records) writer.write(DynamicMessage.parseFrom(type, record));
    }
    return counted.getByteCount();
  }

  /** Decodes Avro bytes, reusing the decoder as Confluent's deserializer does. */
  public static FailableFunction<byte[], Object, IOException> decoder(Schema schema) {
    GenericDatumReader<Object> reader = new GenericDatumReader<>(schema);
    BinaryDecoder reused = DecoderFactory.get().binaryDecoder(new byte[0], null);
    return bytes -> reader.read(null, DecoderFactory.get().binaryDecoder(bytes, reused));
  }

  public static OutputFile outputFile(OutputStream out) {
    PositionOutputStream stream =
        new PositionOutputStream() {
          private long position;

          @Override
          public long getPos() {
            return position;
          }

          @Override
          public void write(int b) throws IOException {
            out.write(b);
            position++;
          }

          @Override
          public void write(byte[] bytes, int from, int length) throws IOException {
            out.write(bytes, from, length);
            position += length;
          }

          @Override
          public void close() throws IOException {
            out.close();
          }
        };
    return new OutputFile() {
      @Override
      public PositionOutputStream create(long blockSize) {
        return stream;
      }

      @Override
      public PositionOutputStream createOrOverwrite(long blockSize) {
        return stream;
      }

      @Override
      public boolean supportsBlockSize() {
        return false;
      }

      @Override
      public long defaultBlockSize() {
        return 0;
      }
    };
  }
}
