/** A Parquet file's footer and layout, written and read. */
package io.winnow.format.file;
