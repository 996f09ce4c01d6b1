/** How far in event time a table is complete, and the closing of time folders. */
package io.winnow.lake.upkeep.watermark;
