/** The partitioners, which choose a row's folder and its time. */
package io.winnow.connect.partition;
