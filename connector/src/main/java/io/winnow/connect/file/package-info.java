/** A data file from its first row to its upload. */
package io.winnow.connect.file;
