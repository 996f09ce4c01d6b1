/** Gives records the types, required columns and defaults of an Iceberg table. */
package io.winnow.lake.iceberg.fit;
