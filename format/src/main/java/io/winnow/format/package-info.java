/** What all of the format shares: its errors, and stored JSON documents. */
package io.winnow.format;
