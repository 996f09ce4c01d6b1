/** Orders of rows, and sorting within a bound on memory. */
package io.winnow.format.sort;
