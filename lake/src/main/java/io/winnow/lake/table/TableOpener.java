package io.winnow.lake.table;

import io.winnow.format.settings.SettingException;
import io.winnow.lake.iceberg.catalog.IcebergCatalog;
import io.winnow.lake.iceberg.catalog.IcebergException;
import io.winnow.lake.iceberg.catalog.IcebergSettings;
import io.winnow.lake.iceberg.catalog.LoadedTable;
import io.winnow.lake.iceberg.catalog.TableName;
import io.winnow.lake.iceberg.read.IcebergContents;
import io.winnow.lake.metadata.IcebergLink;
import io.winnow.lake.metadata.SchemaLog;
import io.winnow.lake.metadata.TablePath;
import io.winnow.lake.store.StoreSettings;
import java.util.Map;
import org.apache.commons.lang3.StringUtils;

/**
 * Opens a table of either kind. An Iceberg table is never read as a folder, whose files are not its
 * rows.
 */
public final class TableOpener {
  private TableOpener() {}

  /**
   * Opens a local path, {@code s3://bucket/prefix}, or with a catalog's settings a table's name
   * there.
   */
  public static TablePath open(String location, Map<String, String> given) {
    Map<String, String> config = IcebergSettings.withStoreSettings(given);
    IcebergSettings settings = new IcebergSettings(config);
    boolean isName = settings.hasCatalog && !location.contains("/");
    TablePath place = TablePath.open(isName ? "s3://" + bucket(config) : location, config);
    if (place.file() != null) return place;
    IcebergCatalog catalog = new IcebergCatalog(settings, place.store());
    try {
      return isName ? named(location, catalog) : linked(place, catalog);
    } catch (RuntimeException e) {
      catalog.close();
      place.close();
      throw e;
    }
  }

  private static String bucket(Map<String, String> config) {
    if (!StoreSettings.BUCKET.isSet(config))
      throw new SettingException(
          StoreSettings.BUCKET.name(), "is needed to open a table by its name in a catalog");
    return StoreSettings.BUCKET.get(config);
  }

  private static TablePath named(String identifier, IcebergCatalog catalog) {
    LoadedTable table =
        catalog
            .load(new TableName(identifier, ""))
            .orElseThrow(() -> new IcebergException(identifier, "does not exist"));
    String folder =
        table
            .io()
            .key(
                StringUtils.stripEnd(
                        table.metadata().property(LoadedTable.FOLDER, table.metadata().location()),
                        "/")
                    + "/");
    return new TablePath(
        table.io().store(),
        folder,
        null,
        new IcebergContents(catalog, new TableName(identifier, folder), table));
  }

  /** The Iceberg table that a folder holds or serves; or else the folder itself. */
  public static TablePath linked(TablePath place, IcebergCatalog catalog) {
    IcebergLink link = new SchemaLog(place).load().schema().iceberg();
    TableName name = new TableName(link == null ? "" : link.identifier(), place.folder());
    LoadedTable table = catalog.load(name).orElse(null);
    if (table != null)
      return new TablePath(
          place.store(), place.folder(), null, new IcebergContents(catalog, name, table));
    if (link != null && !link.isPlanned())
      throw new IcebergException(
          name.toString(),
          "has been dropped, and " + place.url() + " holds only what is left of it");
    if (link == null
        && place.store().page(place.folder() + "metadata/", "", null).items().stream()
            .anyMatch(item -> item.key().matches(".*(\\.metadata\\.json|-m\\d+\\.avro)")))
      throw new IcebergException(
          place.url(), "is in a catalog. Give its name there, and the iceberg.catalog.* settings");
    return place;
  }
}
