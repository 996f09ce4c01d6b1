/** Parquet's pages and chunks: encodings, codecs and statistics. */
package io.winnow.format.page;
