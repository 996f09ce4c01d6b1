/** A task's threads, its queues of store work, and its memory budget. */
package io.winnow.connect.threads;
