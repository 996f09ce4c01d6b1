/** An Iceberg table's files and deletes as of one snapshot, and the commit that replaces some. */
package io.winnow.lake.iceberg.snapshot;
