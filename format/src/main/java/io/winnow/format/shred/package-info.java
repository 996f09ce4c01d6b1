/** Choosing the hot keys of maps. */
package io.winnow.format.shred;
