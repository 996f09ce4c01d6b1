/** Protobuf bytes as input, by a plan that is compiled once for each message. */
package io.winnow.format.proto;
