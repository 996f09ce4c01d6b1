-- field "more" has keys without a column, which are JSON in "more._overflow".
-- field "id" is split by type over the columns "id" (long), "id__json" (json). A query on one of them misses the rows of the others.
CREATE OR REPLACE VIEW "events_files" AS
SELECT * EXCLUDE (filename),
  nullif(url_decode(nullif(regexp_extract(filename, '.*/\Qpartition\E=([^/]*)/', 1), '')), '__HIVE_DEFAULT_PARTITION__') AS "partition"
FROM read_parquet('s3://memory/topics/events/**/*.parquet', union_by_name = true, hive_partitioning = false, filename = 'filename')
UNION ALL BY NAME
SELECT CAST(NULL AS BIGINT) AS "id",
  CAST(NULL AS MAP(VARCHAR, VARCHAR)) AS "tags",
  CAST(NULL AS VARCHAR) AS "tags__it_s",
  CAST(NULL AS STRUCT("k0" BIGINT, "k1" BIGINT, "k2" BIGINT, "k3" BIGINT, "k4" BIGINT, "_overflow" VARCHAR)) AS "more",
  CAST(NULL AS VARCHAR) AS "id__json"
WHERE false;
CREATE OR REPLACE VIEW "events" AS
SELECT f."id" AS "id",
  CASE WHEN f."tags" IS NULL THEN NULL ELSE map_from_entries(list_concat(map_entries(f."tags"), list_filter([{'key': 'it''s', 'value': f."tags__it_s"}], lambda _entry: _entry.value IS NOT NULL AND NOT map_contains(f."tags", _entry.key)))) END AS "tags",
  f."more" AS "more",
  f."id__json" AS "id__json",
  f."partition" AS "partition"
FROM "events_files" f
WHERE (SELECT CASE WHEN max(views) > 1 THEN error('This view is out of date: the table has new hot keys or sibling files. Run _winnow/views/duckdb.sql, or winnow views, again.') ELSE true END FROM read_json('s3://memory/topics/events/_winnow/views/stamp.json'));
CREATE OR REPLACE VIEW "events_keys" AS
SELECT f."id" AS "id",
  f."more" AS "more",
  f."id__json" AS "id__json",
  coalesce(f."tags__it_s", map_extract_value(f."tags", 'it''s')) AS "tags__it_s",
  f."partition" AS "partition"
FROM "events_files" f
WHERE (SELECT CASE WHEN max(views) > 1 THEN error('This view is out of date: the table has new hot keys or sibling files. Run _winnow/views/duckdb.sql, or winnow views, again.') ELSE true END FROM read_json('s3://memory/topics/events/_winnow/views/stamp.json'));
