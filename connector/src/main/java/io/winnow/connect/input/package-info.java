/** From a Kafka record to rows: decoding, masks, and the columns of keys and headers. */
package io.winnow.connect.input;
