/**
 * A table as of one moment, and a change to its files as a value. Both kinds of table implement the
 * snapshot, and every job works on it.
 */
package io.winnow.lake.change;
