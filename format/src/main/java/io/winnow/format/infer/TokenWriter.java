package io.winnow.format.infer;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import io.winnow.format.TextBytes;
import io.winnow.format.column.Buffer;
import io.winnow.format.column.GroupBuffer;
import io.winnow.format.column.LeafBuffer;
import io.winnow.format.column.ListBuffer;
import io.winnow.format.column.MapBuffer;
import io.winnow.format.schema.Field;
import io.winnow.format.schema.ListOf;
import io.winnow.format.schema.MapOf;
import io.winnow.format.schema.Scalar;
import io.winnow.format.schema.Struct;
import io.winnow.format.schema.Type;
import io.winnow.format.schema.Types;
import java.io.IOException;
import java.util.List;

/**
 * Streams an object's tokens into inferred columns. It takes the first column of each key that has
 * the value's shape, and gives up on anything that would need a look ahead: a repeated key, a key
 * without a column, a list that turns out not to fit. Where it succeeds, it has written just what
 * {@link InferredColumns#write} would have, which is where the rest goes.
 */
public final class TokenWriter {
  private final InferredColumns columns;
  private final JsonTokens tokens;
  private final JsonParser parser;

  private TokenWriter(InferredColumns columns, JsonTokens tokens) {
    this.columns = columns;
    this.tokens = tokens;
    parser = tokens.parser;
  }

  /** Returns false if it gave up; the row must then be taken back. */
  public static boolean write(
      JsonTokens tokens, TypeHints hints, InferredColumns columns, GroupBuffer root, int row)
      throws IOException {
    return tokens.parser.currentToken() == JsonToken.START_OBJECT
        && hints.takesObject()
        && hints.shape() != TypeHints.Shape.MAP
        && !columns.type().fields().isEmpty()
        && new TokenWriter(columns, tokens).fields(columns.type(), hints, root, row);
  }

  private boolean fields(Struct struct, TypeHints hints, GroupBuffer group, int slot)
      throws IOException {
    InferredColumns.Index index = columns.index(struct);
    List<Field> fields = struct.fields();
    Buffer[] children = group.binding(struct, fields.size());
    long object = ++columns.objects;

    for (String key = tokens.nextKey(); key != null; key = tokens.nextKey()) {
      int[] candidates = index.byName().get(key);
      JsonToken token = parser.currentToken();
      if (key.equals(Field.WHOLE)) return false;
      if (candidates == null) {
        if (token != JsonToken.VALUE_NULL) return false;
        continue;
      }
      if (index.seenIn()[candidates[0]] == object) return false;
      index.seenIn()[candidates[0]] = object;
      if (token == JsonToken.VALUE_NULL) continue;
      TypeHints hint = hints.child(key);
      int at = candidates[0];
      Object whole = null;
      if (!streams(fields.get(at).type(), token, hint)
          || (candidates.length > 1 && Types.holdsNoValues(fields.get(at).type()))) {
        whole = requireNonNull(hint.convert(tokens.value()));
        at = Fit.choose(fields, candidates, whole);
        if (at < 0) return false;
      }
      Field field = fields.get(at);
      if (children[at] == null) children[at] = group.child(field);
      if (!(whole == null
          ? stream(field.type(), hint, children[at], slot)
          : columns.writeValue(field.type(), whole, children[at], slot))) return false;
    }
    return true;
  }

  /** Whether the value that starts with this token can go straight to a column of this type. */
  private static boolean streams(Type type, JsonToken token, TypeHints hint) {
    if (token == JsonToken.VALUE_STRING)
      return type instanceof Scalar scalar
          && scalar.kind() == Scalar.Kind.STRING
          && (hint.isEmpty()
              || (hint.scalar() != null && hint.scalar().type().kind() == Scalar.Kind.STRING));
    if (token == JsonToken.START_ARRAY) return type instanceof ListOf && hint.items() != null;
    return token == JsonToken.START_OBJECT
        && hint.takesObject()
        && (type instanceof MapOf
            || (type instanceof Struct && hint.shape() != TypeHints.Shape.MAP));
  }

  private boolean stream(Type type, TypeHints hint, Buffer out, int slot) throws IOException {
    if (type instanceof Struct struct)
      return fields(struct, hint, (GroupBuffer) out, out.mark(slot));
    if (type instanceof MapOf map) return entries(map, hint, (MapBuffer) out, slot);
    if (type instanceof ListOf list)
      return items(list, requireNonNull(hint.items()), (ListBuffer) out, slot);
    tokens.appendString((LeafBuffer) out, slot);
    return true;
  }

  private boolean item(Type type, TypeHints hint, Buffer out, int slot) throws IOException {
    if (streams(type, parser.currentToken(), hint)) return stream(type, hint, out, slot);
    Object whole = requireNonNull(hint.convert(tokens.value()));
    return Fit.converts(type, whole) && columns.writeValue(type, whole, out, slot);
  }

  private boolean items(ListOf type, TypeHints hint, ListBuffer list, int slot) throws IOException {
    int index = list.mark(slot);
    for (JsonToken token = parser.nextToken();
        token != JsonToken.END_ARRAY;
        token = parser.nextToken()) {
      int at = list.items.mark(index);
      if (token != JsonToken.VALUE_NULL && !item(type.element(), hint, list.element, at))
        return false;
    }
    return true;
  }

  @SuppressWarnings("ReferenceEquality") // The marker is one object.
  private boolean entries(MapOf type, TypeHints hints, MapBuffer map, int slot) throws IOException {
    map.start(slot);
    for (String key = tokens.nextKey(); key != null; key = tokens.nextKey()) {
      byte[] name = TextBytes.of(key);
      JsonToken token = parser.currentToken();
      Buffer out = map.put(name, 0, name.length, token != JsonToken.VALUE_NULL);
      if (out == MapBuffer.REPEATED) return false;
      if (out == null) continue;
      // A scalar can be read again for its copy. The tokens of an object or a list cannot.
      for (boolean first = true; out != null; out = map.alsoIn(), first = false)
        if ((!first && token.isStructStart())
            || !item(type.value(), hints.child(key), out, map.valueSlot())) return false;
    }
    return true;
  }
}
