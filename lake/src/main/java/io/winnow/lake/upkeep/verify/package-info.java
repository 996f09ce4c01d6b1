/** Holding a table to its commit logs, and repairing those. */
package io.winnow.lake.upkeep.verify;
