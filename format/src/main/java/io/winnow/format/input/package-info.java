/** A record as the writer takes it, whatever its wire format. */
package io.winnow.format.input;
