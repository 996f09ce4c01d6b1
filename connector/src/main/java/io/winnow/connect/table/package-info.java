/** What a record's path sees of a table, whatever its kind. */
package io.winnow.connect.table;
