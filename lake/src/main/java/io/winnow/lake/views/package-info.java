/**
 * The SQL of the views, for each engine, and the files that engines read in place of a table's
 * metadata.
 */
package io.winnow.lake.views;
