-- field "n" is split by type over the columns "n" (long), "n__string" (string). The views join those that one type holds.
-- Athena shows the times of a Hive table in milliseconds, and this table has finer ones.
DROP TABLE IF EXISTS `events_files`;
CREATE EXTERNAL TABLE `events_files` (
  `mail` STRING,
  `n` BIGINT,
  `at` TIMESTAMP,
  `rare` BIGINT,
  `n__string` STRING)
PARTITIONED BY (`partition` STRING)
STORED AS PARQUET LOCATION 's3://memory/topics/events/'
TBLPROPERTIES (
  'projection.enabled' = 'true',
  'projection.partition.type' = 'integer',
  'projection.partition.range' = '0,255');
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
FROM "events_files" f) j;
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
FROM "events_files" f) j;
