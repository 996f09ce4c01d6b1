/** Winnow's schema as an Iceberg table's and back, and a file's statistics for a manifest. */
package io.winnow.lake.iceberg.schema;
