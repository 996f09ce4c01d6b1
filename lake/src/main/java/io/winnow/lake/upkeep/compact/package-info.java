/** Jobs that rewrite files and keep every row: merging small files, and covering sidecars. */
package io.winnow.lake.upkeep.compact;
