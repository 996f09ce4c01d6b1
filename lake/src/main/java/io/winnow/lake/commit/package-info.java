/**
 * The commit logs, which decide what has landed and fence stale writers. A table of folders has a
 * {@link io.winnow.lake.commit.PartitionLog} for each Kafka partition, and Iceberg tables have a
 * {@link io.winnow.lake.commit.TopicLog} for each topic. An entry lists its {@link
 * io.winnow.lake.commit.CommittedFile}s and the whole {@link
 * io.winnow.lake.commit.PartitionProgress} that results. Start reading at {@code
 * PartitionLog.recover} and {@code TopicLogWriter}.
 */
package io.winnow.lake.commit;
