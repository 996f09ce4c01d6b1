/** JSON as input. */
package io.winnow.format.json;
