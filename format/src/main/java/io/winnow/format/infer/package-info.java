/** Finding the schema of records that have none. */
package io.winnow.format.infer;
