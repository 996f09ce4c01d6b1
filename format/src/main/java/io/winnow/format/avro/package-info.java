/** Avro bytes as input, by a plan that is compiled once for each schema. */
package io.winnow.format.avro;
