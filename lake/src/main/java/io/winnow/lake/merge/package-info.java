/**
 * Planning which files to merge, and writing the files that take their place. It knows no kind of
 * table.
 */
package io.winnow.lake.merge;
