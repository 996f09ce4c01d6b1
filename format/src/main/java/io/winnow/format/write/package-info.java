/** The file writer. */
package io.winnow.format.write;
