/**
 * The scheduler of background jobs, which task owns them, and the jobs that every kind of table
 * has.
 */
package io.winnow.connect.jobs;
