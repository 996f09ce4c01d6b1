-- Lets the connector's service principal make and write tables in one schema. The metastore must allow external data access.
GRANT USE CATALOG ON CATALOG analytics TO `winnow`;
GRANT USE SCHEMA, EXTERNAL USE SCHEMA, CREATE TABLE, SELECT, MODIFY ON SCHEMA analytics.lake TO `winnow`;
