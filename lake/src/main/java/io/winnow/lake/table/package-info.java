/** The one table type, its two kinds, and the opener that finds which a path or a name means. */
package io.winnow.lake.table;
