/** Writing to tables of folders, and their background jobs. */
package io.winnow.connect.folders;
