/** The settings that say how bytes are read. */
package io.winnow.format.decode;
