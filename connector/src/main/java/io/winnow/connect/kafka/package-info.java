/** What a task asks of Kafka and of its consumer, and the dead letter queue. */
package io.winnow.connect.kafka;
