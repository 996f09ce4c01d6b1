/** Fields that are excluded or hashed. */
package io.winnow.format.mask;
