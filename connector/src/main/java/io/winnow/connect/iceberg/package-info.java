/** Writing to Iceberg tables, and their background jobs: publishing and upkeep. */
package io.winnow.connect.iceberg;
