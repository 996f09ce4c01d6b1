-- field "more" has keys without a column, which are JSON in "more._overflow".
-- field "id" is split by type over the columns "id" (long), "id__json" (json). A query on one of them misses the rows of the others.
DROP TABLE IF EXISTS "events_files";
CREATE TABLE "events_files" (
  "id" BIGINT,
  "tags" MAP(VARCHAR, VARCHAR),
  "tags__it_s" VARCHAR,
  "more" ROW("k0" BIGINT, "k1" BIGINT, "k2" BIGINT, "k3" BIGINT, "k4" BIGINT, "_overflow" VARCHAR),
  "id__json" VARCHAR,
  "partition" VARCHAR)
WITH (format = 'PARQUET', external_location = 's3://memory/topics/events/', partitioned_by = ARRAY['partition']);
CALL system.sync_partition_metadata(current_schema, 'events_files', 'FULL');
CREATE OR REPLACE VIEW "events" AS
SELECT f."id" AS "id",
  CASE WHEN f."tags" IS NULL THEN NULL ELSE map_concat(f."tags", map_filter(MAP(CAST(ARRAY['it''s'] AS ARRAY(VARCHAR)), ARRAY[f."tags__it_s"]), (_key, _value) -> _value IS NOT NULL)) END AS "tags",
  f."more" AS "more",
  f."id__json" AS "id__json",
  f."partition" AS "partition"
FROM "events_files" f;
CREATE OR REPLACE VIEW "events_keys" AS
SELECT f."id" AS "id",
  f."more" AS "more",
  f."id__json" AS "id__json",
  coalesce(f."tags__it_s", element_at(f."tags", 'it''s')) AS "tags__it_s",
  f."partition" AS "partition"
FROM "events_files" f;
