/**
 * Loading, creating and committing to Iceberg tables, with or without a catalog. No other package
 * uses Iceberg's commit operations.
 */
package io.winnow.lake.iceberg.catalog;
