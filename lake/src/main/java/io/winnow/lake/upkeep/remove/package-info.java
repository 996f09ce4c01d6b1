/** Jobs that take rows out of a table: delete, rewind and retention. */
package io.winnow.lake.upkeep.remove;
