/** A connector's settings, parsed once. */
package io.winnow.connect.config;
