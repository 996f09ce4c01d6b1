/**
 * Where a table lies, and the documents that Winnow keeps beside it: its shared schema, its writers
 * and what was removed from it.
 */
package io.winnow.lake.metadata;
