/** What Kafka Connect loads: the connector, its task, and the validation of a config. */
package io.winnow.connect;
