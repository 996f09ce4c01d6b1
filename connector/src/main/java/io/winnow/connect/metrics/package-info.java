/** What a task counts and logs. */
package io.winnow.connect.metrics;
