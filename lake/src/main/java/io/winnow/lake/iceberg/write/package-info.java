/**
 * What a task needs before it can write a file for an Iceberg table: the table, its partitions and
 * its field ids. Also the adoption of a folder's files.
 */
package io.winnow.lake.iceberg.write;
