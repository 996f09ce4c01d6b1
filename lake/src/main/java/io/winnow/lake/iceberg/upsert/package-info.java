/**
 * Tables that hold each key's current row: the lists of changes that tasks write, and their way
 * into position deletes.
 */
@NullMarked
package io.winnow.lake.iceberg.upsert;

import org.jspecify.annotations.NullMarked;
