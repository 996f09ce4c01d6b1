/**
 * A record's path on the task's thread: into the open files of a batch, until rotation seals that.
 */
package io.winnow.connect.batch;
