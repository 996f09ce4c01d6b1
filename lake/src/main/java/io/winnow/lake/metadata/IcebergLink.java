package io.winnow.lake.metadata;

import com.fasterxml.jackson.annotation.JsonIgnore;
import com.fasterxml.jackson.annotation.JsonProperty;

/**
 * The Iceberg table that a table's files go to.
 *
 * @param identifier its name in a catalog; empty if its metadata lies in the table's folder
 * @param uuid empty while the table is yet to be made
 * @param ids what each column was last written as, by which it is found again after a rename
 */
public record IcebergLink(
    @JsonProperty("identifier") String identifier,
    @JsonProperty("uuid") String uuid,
    @JsonProperty("ids") FieldIds ids) {
  @JsonIgnore
  public boolean isPlanned() {
    return uuid.isEmpty();
  }
}
