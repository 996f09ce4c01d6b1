package io.winnow.format.layout;

import io.winnow.format.page.Node;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Drops the empty columns of a schema, as far as readers allow. */
public final class Pruning {
  private Pruning() {}

  /** Says which nodes have a value in a file. */
  public interface Presence {
    /** The child's presence, or null if it has no instance. */
    @Nullable Presence child(String id);
  }

  /** What a table's files may leave out under {@code omit}, so that no query can tell. */
  public interface Rule {
    /** The columns to store, of all that a file's schema has. */
    Node apply(Node all, Presence presence);
  }

  /**
   * The schema with its present top-level fields, each of them whole. No query can tell this from
   * the full schema. It could if a member were left out: Spark 3.5 reads a struct as null when a
   * file lacks all the members that the query names.
   */
  public static Node topLevel(Node root, Presence presence) {
    List<Node> kept =
        root.children().stream().filter(field -> presence.child(field.id()) != null).toList();
    return root.with(kept.isEmpty() ? root.children().subList(0, 1) : kept);
  }

  /**
   * The group with its present children at any depth, and with one leaf at least, as the witness of
   * its levels.
   *
   * @param fullLists Iceberg's readers refuse a group that lacks a required field, even if the
   *     group is never present. And asked for a field that a list's items lack, they give an empty
   *     list.
   */
  public static Node atAnyDepth(Node group, @Nullable Presence presence, boolean fullLists) {
    // A variant's parts only mean something together.
    if (group.isLeaf() || group.isVariant() || (fullLists && group.repeated())) return group;
    List<Node> kept = new ArrayList<>();
    for (Node child : group.children()) {
      Presence inner = presence == null ? null : presence.child(child.id());
      if (inner != null || group.repeated() || (fullLists && child.required()))
        kept.add(atAnyDepth(child, inner, fullLists));
    }
    return group.with(
        kept.isEmpty() ? List.of(atAnyDepth(group.children().get(0), null, fullLists)) : kept);
  }

  /** The presence of exactly the nodes on these paths of ids. */
  public static Presence of(Collection<List<String>> paths) {
    Tree root = new Tree(new HashMap<>());
    for (List<String> path : paths) {
      Tree tree = root;
      for (String id : path)
        tree = tree.children.computeIfAbsent(id, k -> new Tree(new HashMap<>()));
    }
    return root;
  }

  private record Tree(Map<String, Tree> children) implements Presence {
    @Override
    public @Nullable Presence child(String id) {
      return children.get(id);
    }
  }
}
