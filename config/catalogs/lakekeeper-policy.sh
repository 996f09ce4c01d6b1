#!/bin/sh
# Lets the connector's user make and write tables and their views in one namespace.
for grant in create modify; do
  curl --fail "https://lakekeeper.example/management/v1/permissions/namespace/$NAMESPACE_ID/assignments" \
    -H "Authorization: Bearer $ADMIN_TOKEN" -H "Content-Type: application/json" \
    -d "{\"writes\": [{\"type\": \"$grant\", \"user\": \"$USER_ID\"}]}"
done
