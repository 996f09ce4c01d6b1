/** The record reader, with its filters. */
package io.winnow.format.read;
