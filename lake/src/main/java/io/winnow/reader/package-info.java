/** The public reader of Winnow's tables. */
package io.winnow.reader;
