-- field "n" is split by type over the columns "n" (long), "n__string" (string). The views join those that one type holds.
CREATE OR REPLACE VIEW "events_files" AS
SELECT * EXCLUDE (filename),
  nullif(url_decode(nullif(regexp_extract(filename, '.*/\Qpartition\E=([^/]*)/', 1), '')), '__HIVE_DEFAULT_PARTITION__') AS "partition"
FROM read_parquet('s3://memory/topics/events/**/*.parquet', union_by_name = true, hive_partitioning = false, filename = 'filename')
UNION ALL BY NAME
SELECT CAST(NULL AS VARCHAR) AS "mail",
  CAST(NULL AS BIGINT) AS "n",
  CAST(NULL AS TIMESTAMPTZ) AS "at",
  CAST(NULL AS BIGINT) AS "rare",
  CAST(NULL AS VARCHAR) AS "n__string"
WHERE false;
CREATE OR REPLACE VIEW "events" AS
SELECT j."mail" AS "mail",
  j."mail" AS "email",
  coalesce(CAST(j."n" AS VARCHAR), j."n__string") AS "n",
  j."at" AS "at",
  j."rare" AS "rare",
  j."partition" AS "partition"
FROM (SELECT f."mail" AS "mail",
  f."n" AS "n",
  f."at" AS "at",
  f."rare" AS "rare",
  f."n__string" AS "n__string",
  f."partition" AS "partition"
FROM "events_files" f
WHERE CASE WHEN (SELECT regexp_matches(stamp, '"changes"|"views":0[}]') AND NOT regexp_matches(stamp, '"(revoked:1|siblings:1|split:2)"') FROM (SELECT max(content) AS stamp FROM read_text('s3://memory/topics/events/_winnow/views/stamp.json')) s) THEN true ELSE error('This view is out of date: a field has a column for a further type, the table''s maps are stored in another way, or it has sibling files. Run _winnow/views/duckdb.sql, or winnow views, again.') END) j;
CREATE OR REPLACE VIEW "events_keys" AS
SELECT j."mail" AS "mail",
  j."mail" AS "email",
  coalesce(CAST(j."n" AS VARCHAR), j."n__string") AS "n",
  j."at" AS "at",
  j."rare" AS "rare",
  j."partition" AS "partition"
FROM (SELECT f."mail" AS "mail",
  f."n" AS "n",
  f."at" AS "at",
  f."rare" AS "rare",
  f."n__string" AS "n__string",
  f."partition" AS "partition"
FROM "events_files" f
WHERE CASE WHEN (SELECT regexp_matches(stamp, '"changes"|"views":0[}]') AND NOT regexp_matches(stamp, '"(revoked:1|siblings:1|split:2)"') FROM (SELECT max(content) AS stamp FROM read_text('s3://memory/topics/events/_winnow/views/stamp.json')) s) THEN true ELSE error('This view is out of date: a field has a column for a further type, the table''s maps are stored in another way, or it has sibling files. Run _winnow/views/duckdb.sql, or winnow views, again.') END) j;
