package io.winnow.connect.sink;

import io.winnow.connect.input.Rows;
import io.winnow.connect.partition.Folders;
import io.winnow.format.input.Row;
import java.util.List;

/** Decides where rows go. Used on the task's thread only. */
interface RowPlacer {
  /** Each row goes to its topic's table, in the partitioner's folder. */
  RowPlacer IN_FOLDERS =
      (decoded, row, place, placed) ->
          placed.add(
              new PlacedRow(
                  decoded.record(),
                  row,
                  place,
                  decoded.siblings(),
                  decoded.record().topic(),
                  place.folder(),
                  null));

  /** Adds the row to the list, once for each of its tables. */
  void place(Rows.Decoded decoded, Row row, Folders.Place place, List<PlacedRow> placed);
}
