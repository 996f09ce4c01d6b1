/**
 * Each Kafka partition's commit log, which says what has landed, and what a data file's name and
 * footer say of its commit.
 */
package io.winnow.lake.commit;
