/** Holding a table to its commit logs. */
package io.winnow.lake.upkeep.verify;
