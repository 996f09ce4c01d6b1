/** Recovering a partition's commit log, and committing batches to it, on the store threads. */
package io.winnow.connect.commit;
