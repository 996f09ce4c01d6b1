package io.winnow.format.input;

import io.winnow.format.schema.Struct;
import io.winnow.format.settings.WriterSettings;
import org.apache.avro.Schema;

/** A writer schema, compiled once into its logical type and the steps that read its bytes. */
public final class AvroPlan {
  private final Schema schema;
  private final Struct type;
  private final RecordStep root;
  private final boolean shreds;

  /** Throws BadRecordException for a schema past a limit. */
  public AvroPlan(Schema schema, WriterSettings settings) {
    this.schema = schema;
    PlanCompiler compiler = new PlanCompiler(settings);
    Position top = compiler.root(schema);
    type = (Struct) top.type();
    root = (RecordStep) top.step();
    shreds = !settings.shredColumns.isEmpty() && compiler.foundShreddable();
  }

  public Schema schema() {
    return schema;
  }

  public Struct type() {
    return type;
  }

  RecordStep root() {
    return root;
  }

  boolean shreds() {
    return shreds;
  }
}
