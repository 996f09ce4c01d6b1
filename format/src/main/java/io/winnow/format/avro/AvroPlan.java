package io.winnow.format.avro;

import io.winnow.format.schema.Struct;
import io.winnow.format.settings.WriterSettings;
import org.apache.avro.Schema;

/** A writer schema, compiled once into its logical type and the decoders that read its bytes. */
public final class AvroPlan {
  private final Schema schema;
  private final Struct type;
  private final RecordDecoder root;
  private final boolean shreds;

  /** Throws BadRecordException for a schema past a limit. */
  public AvroPlan(Schema schema, WriterSettings settings) {
    this.schema = schema;
    PlanCompiler compiler = new PlanCompiler(settings);
    Position top = compiler.root(schema);
    type = (Struct) top.type();
    root = (RecordDecoder) top.decoder();
    shreds = !settings.shredColumns.isEmpty() && compiler.foundShreddable();
  }

  public Schema schema() {
    return schema;
  }

  public Struct type() {
    return type;
  }

  RecordDecoder root() {
    return root;
  }

  boolean shreds() {
    return shreds;
  }
}
