/** A task as a whole: its partitions' states, and the assembly of its parts. */
package io.winnow.connect.sink;
