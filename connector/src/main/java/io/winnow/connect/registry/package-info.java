/** Clients of schema registries. */
package io.winnow.connect.registry;
