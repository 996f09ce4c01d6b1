package io.winnow.lake.iceberg.catalog;

import org.apache.commons.lang3.StringUtils;

/**
 * What it takes to find an Iceberg table.
 *
 * @param identifier its name in the catalog; empty if it has none
 * @param folder Winnow's folder for it, which holds its metadata if there is no catalog
 */
public record TableName(String identifier, String folder) {
  @Override
  public String toString() {
    return identifier.isEmpty() ? StringUtils.chop(folder) : identifier;
  }
}
