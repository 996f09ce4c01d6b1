/** Making one file of several, by copying their chunks. */
package io.winnow.format.stitch;
