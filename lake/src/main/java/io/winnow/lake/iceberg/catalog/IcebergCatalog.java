package io.winnow.lake.iceberg.catalog;

import io.winnow.lake.store.ObjectStore;
import io.winnow.lake.store.StoreCredentials;
import io.winnow.lake.store.StoreSettings;
import java.io.Closeable;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Function;
import org.apache.commons.io.IOUtils;
import org.apache.commons.lang3.StringUtils;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.CatalogProperties;
import org.apache.iceberg.CatalogUtil;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.Transaction;
import org.apache.iceberg.Transactions;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.SupportsNamespaces;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.catalog.ViewCatalog;
import org.apache.iceberg.exceptions.AlreadyExistsException;
import org.apache.iceberg.exceptions.ForbiddenException;
import org.apache.iceberg.exceptions.NoSuchIcebergTableException;
import org.apache.iceberg.exceptions.NoSuchNamespaceException;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.jspecify.annotations.Nullable;

/** Loads and creates tables, in a catalog or in their folders. Safe for several threads. */
public final class IcebergCatalog implements AutoCloseable {
  private static final int MAX_CONFLICTS = 20;
  private static final String TIMEOUT_MILLIS = "60000";

  private final IcebergSettings settings;
  private final ObjectStore store;
  private final String token = UUID.randomUUID().toString();
  private volatile @Nullable Catalog catalog;

  /** Calls no server yet. */
  public IcebergCatalog(IcebergSettings settings, ObjectStore store) {
    this.settings = settings;
    this.store = store;
  }

  private synchronized Catalog catalog(TableName name) {
    if (!settings.hasCatalog)
      throw new IcebergException(
          name.toString(), "is in a catalog, so the iceberg.catalog.* settings are needed");
    Catalog known = catalog;
    if (known != null) return known;
    Map<String, String> properties = settings.under(IcebergSettings.CATALOG_PREFIX);
    properties.put(CatalogProperties.FILE_IO_IMPL, StoreIO.class.getName());
    properties.put(StoreIO.TOKEN, token);
    properties.putIfAbsent("rest.client.connection-timeout-ms", TIMEOUT_MILLIS);
    properties.putIfAbsent("rest.client.socket-timeout-ms", TIMEOUT_MILLIS);
    properties.putIfAbsent("rest-metrics-reporting-enabled", "false");
    // A JDBC catalog insists on one, though Winnow then gives each table its place.
    if (!settings.isRest())
      properties.putIfAbsent(CatalogProperties.WAREHOUSE_LOCATION, store.url("warehouse"));
    if (StoreSettings.REGION.isSet(settings.raw))
      properties.putIfAbsent("client.region", StoreSettings.REGION.get(settings.raw));
    Map<String, String> identity = StoreCredentials.settingsIn(settings.raw);
    if (!identity.isEmpty()
        && properties.putIfAbsent("client.credentials-provider", StoreCredentials.class.getName())
            == null)
      identity.forEach((key, value) -> properties.put("client.credentials-provider." + key, value));
    StoreIO.SHARED.put(token, store);
    Catalog opened =
        CatalogUtil.buildIcebergCatalog(
            IcebergSettings.CATALOG.get(settings.raw), properties, null);
    catalog = opened;
    return opened;
  }

  public Optional<LoadedTable> load(TableName name) {
    if (name.identifier().isEmpty()) {
      BucketOperations bucket = new BucketOperations(store, name.folder());
      return bucket.refresh() == null
          ? Optional.empty()
          : Optional.of(new LoadedTable(name.toString(), bucket, bucket.io()));
    }
    try {
      return catalog(name).loadTable(TableIdentifier.parse(name.identifier()))
              instanceof BaseTable table
          ? Optional.of(new LoadedTable(name.toString(), table.operations(), new StoreIO(store)))
          : Optional.empty();
    } catch (NoSuchIcebergTableException e) {
      throw new IcebergException(
          name.toString(), "cannot be made, as the catalog has another kind of table of that name");
    } catch (NoSuchTableException | NoSuchNamespaceException e) {
      return Optional.empty();
    }
  }

  /** Does some work on a table, and does it again from a newer state if its commit comes second. */
  public <T> T change(TableName name, Function<Optional<LoadedTable>, T> work) {
    for (int conflicts = 0; ; conflicts++) {
      try {
        return work.apply(load(name));
      } catch (ConflictException e) {
        if (conflicts == MAX_CONFLICTS) throw e;
      }
    }
  }

  /** Where a new table would lie, if the choice is the catalog's. */
  public String locationFor(TableName name) {
    if (name.identifier().isEmpty() || !IcebergSettings.WAREHOUSE.isSet(settings.raw))
      return StringUtils.stripEnd(store.url(name.folder()), "/");
    return builder(name, new Schema()).createTransaction().table().location();
  }

  public StoreIO io() {
    return new StoreIO(store);
  }

  /** Begins a table, which is there once the transaction has been committed. */
  Transaction begin(NewTable table, PartitionSpec spec, boolean hasSnapshot) {
    TableName name = table.name();
    Map<String, String> properties = new HashMap<>(table.properties());
    properties.putAll(LoadedTable.firstProperties(hasSnapshot));
    if (!name.identifier().isEmpty())
      return builder(name, table.schema())
          .withLocation(table.location())
          .withPartitionSpec(spec)
          .withProperties(properties)
          .createTransaction();
    return Transactions.createTableTransaction(
        name.toString(),
        new BucketOperations(store, name.folder()),
        TableMetadata.newTableMetadata(table.schema(), spec, table.location(), properties),
        report -> {});
  }

  private Catalog.TableBuilder builder(TableName name, Schema schema) {
    TableIdentifier identifier = TableIdentifier.parse(name.identifier());
    if (catalog(name) instanceof SupportsNamespaces namespaces) {
      String[] levels = identifier.namespace().levels();
      for (int depth = 1; depth <= levels.length; depth++) {
        Namespace namespace = Namespace.of(Arrays.copyOf(levels, depth));
        try {
          if (!namespaces.namespaceExists(namespace)) namespaces.createNamespace(namespace);
        } catch (AlreadyExistsException | ForbiddenException e) {
          /* Another task was first, or the namespace is someone else's to make. The table's creation will tell. */
        }
      }
    }
    return catalog(name).buildTable(identifier, schema);
  }

  /** The catalog, if it is one that holds views. */
  public Optional<ViewCatalog> views(TableName name) {
    return !name.identifier().isEmpty() && catalog(name) instanceof ViewCatalog views
        ? Optional.of(views)
        : Optional.empty();
  }

  @Override
  public void close() {
    if (catalog instanceof Closeable open) IOUtils.closeQuietly(open);
    StoreIO.SHARED.remove(token);
  }
}
