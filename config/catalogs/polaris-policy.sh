#!/bin/sh
# Lets the catalog role winnow make and write tables and their views in the namespace lake.
for privilege in NAMESPACE_LIST TABLE_CREATE TABLE_WRITE_DATA VIEW_CREATE VIEW_WRITE_PROPERTIES; do
  polaris privileges namespace grant --catalog analytics --namespace lake --catalog-role winnow "$privilege"
done
