-- field "n" is split by type over the columns "n" (long), "n__string" (string). The views join those that one type holds.
CREATE OR REPLACE TEMPORARY VIEW `events_files` (
  `mail` STRING,
  `n` BIGINT,
  `at` BIGINT,
  `rare` BIGINT,
  `n__string` STRING,
  `partition` STRING)
USING parquet OPTIONS (path 's3a://memory/topics/events', pathGlobFilter '*.parquet');
CREATE OR REPLACE TEMPORARY VIEW `events` AS
SELECT j.`mail` AS `mail`,
  j.`mail` AS `email`,
  coalesce(CAST(j.`n` AS STRING), j.`n__string`) AS `n`,
  j.`at` AS `at`,
  j.`rare` AS `rare`,
  j.`partition` AS `partition`
FROM (SELECT f.`mail` AS `mail`,
  f.`n` AS `n`,
  f.`at` AS `at`,
  f.`rare` AS `rare`,
  f.`n__string` AS `n__string`,
  f.`partition` AS `partition`
FROM `events_files` f
WHERE CASE WHEN (SELECT regexp_like(stamp, '"changes"|"views":0[}]') AND NOT regexp_like(stamp, '"(revoked:1|siblings:1|split:2)"') FROM (SELECT max(value) AS stamp FROM text.`s3a://memory/topics/events/_winnow/views/stamp.json`) s) THEN true ELSE raise_error('This view is out of date: a field has a column for a further type, the table\'s maps are stored in another way, or it has sibling files. Run _winnow/views/spark.sql, or winnow views, again.') END) j;
CREATE OR REPLACE TEMPORARY VIEW `events_keys` AS
SELECT j.`mail` AS `mail`,
  j.`mail` AS `email`,
  coalesce(CAST(j.`n` AS STRING), j.`n__string`) AS `n`,
  j.`at` AS `at`,
  j.`rare` AS `rare`,
  j.`partition` AS `partition`
FROM (SELECT f.`mail` AS `mail`,
  f.`n` AS `n`,
  f.`at` AS `at`,
  f.`rare` AS `rare`,
  f.`n__string` AS `n__string`,
  f.`partition` AS `partition`
FROM `events_files` f
WHERE CASE WHEN (SELECT regexp_like(stamp, '"changes"|"views":0[}]') AND NOT regexp_like(stamp, '"(revoked:1|siblings:1|split:2)"') FROM (SELECT max(value) AS stamp FROM text.`s3a://memory/topics/events/_winnow/views/stamp.json`) s) THEN true ELSE raise_error('This view is out of date: a field has a column for a further type, the table\'s maps are stored in another way, or it has sibling files. Run _winnow/views/spark.sql, or winnow views, again.') END) j;
