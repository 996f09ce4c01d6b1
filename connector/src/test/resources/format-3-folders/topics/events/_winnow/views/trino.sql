-- field "n" is split by type over the columns "n" (long), "n__string" (string). The views join those that one type holds.
DROP TABLE IF EXISTS "events_stamp";
CREATE TABLE "events_stamp" (line VARCHAR) WITH (format = 'TEXTFILE', external_location = 's3://memory/topics/events/_winnow/views/');
DROP TABLE IF EXISTS "events_files";
CREATE TABLE "events_files" (
  "mail" VARCHAR,
  "n" BIGINT,
  "at" BIGINT,
  "rare" BIGINT,
  "n__string" VARCHAR,
  "partition" VARCHAR)
WITH (format = 'PARQUET', external_location = 's3://memory/topics/events/', partitioned_by = ARRAY['partition']);
-- Run this again for new folders.
CALL system.sync_partition_metadata(current_schema, 'events_files', 'FULL', false);
CREATE OR REPLACE VIEW "events" AS
SELECT j."mail" AS "mail",
  j."mail" AS "email",
  coalesce(CAST(j."n" AS VARCHAR), j."n__string") AS "n",
  j."at" AS "at",
  j."rare" AS "rare",
  j."partition" AS "partition"
FROM (SELECT f."mail" AS "mail",
  f."n" AS "n",
  CAST(from_unixtime_nanos(CAST(f."at" AS DECIMAL(19, 0))) AT TIME ZONE 'UTC' AS TIMESTAMP(9)) AS "at",
  f."rare" AS "rare",
  f."n__string" AS "n__string",
  f."partition" AS "partition"
FROM "events_files" f
WHERE CASE WHEN (SELECT regexp_like(stamp, '"changes"|"views":0[}]') AND NOT regexp_like(stamp, '"(revoked:1|siblings:1|split:2)"') FROM (SELECT max(line) AS stamp FROM "events_stamp" WHERE "$path" LIKE '%/stamp.json') s) THEN true ELSE fail('This view is out of date: a field has a column for a further type, the table''s maps are stored in another way, or it has sibling files. Run _winnow/views/trino.sql, or winnow views, again.') END) j;
CREATE OR REPLACE VIEW "events_keys" AS
SELECT j."mail" AS "mail",
  j."mail" AS "email",
  coalesce(CAST(j."n" AS VARCHAR), j."n__string") AS "n",
  j."at" AS "at",
  j."rare" AS "rare",
  j."partition" AS "partition"
FROM (SELECT f."mail" AS "mail",
  f."n" AS "n",
  CAST(from_unixtime_nanos(CAST(f."at" AS DECIMAL(19, 0))) AT TIME ZONE 'UTC' AS TIMESTAMP(9)) AS "at",
  f."rare" AS "rare",
  f."n__string" AS "n__string",
  f."partition" AS "partition"
FROM "events_files" f
WHERE CASE WHEN (SELECT regexp_like(stamp, '"changes"|"views":0[}]') AND NOT regexp_like(stamp, '"(revoked:1|siblings:1|split:2)"') FROM (SELECT max(line) AS stamp FROM "events_stamp" WHERE "$path" LIKE '%/stamp.json') s) THEN true ELSE fail('This view is out of date: a field has a column for a further type, the table''s maps are stored in another way, or it has sibling files. Run _winnow/views/trino.sql, or winnow views, again.') END) j;
