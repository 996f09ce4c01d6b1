/** Jobs that take rows out of a table: delete, rewind, repair and retention. */
package io.winnow.lake.upkeep.remove;
