/**
 * Upkeep that only Iceberg tables need: the expiry of snapshots, and the removal of files that none
 * has.
 */
package io.winnow.lake.iceberg.upkeep;
