/** Appending what the commit logs hold to their Iceberg tables, exactly once. */
package io.winnow.lake.iceberg.publish;
