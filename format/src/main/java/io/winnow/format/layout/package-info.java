/** A logical schema as Parquet columns, and back. */
package io.winnow.format.layout;
