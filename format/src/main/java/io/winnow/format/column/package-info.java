/** Buffers that hold a row group's values, one class for each shape of a schema. */
package io.winnow.format.column;
