-- field "more" has keys without a column, which are JSON in "more._overflow".
-- field "id" is split by type over the columns "id" (long), "id__json" (json). A query on one of them misses the rows of the others.
CREATE OR REPLACE TEMPORARY VIEW `events_files` (
  `id` BIGINT,
  `tags` MAP<STRING, STRING>,
  `tags__it_s` STRING,
  `more` STRUCT<`k0`: BIGINT, `k1`: BIGINT, `k2`: BIGINT, `k3`: BIGINT, `k4`: BIGINT, `_overflow`: STRING>,
  `id__json` STRING,
  `partition` STRING)
USING parquet OPTIONS (path 's3a://memory/topics/events', pathGlobFilter '*.parquet');
CREATE OR REPLACE TEMPORARY VIEW `events` AS
SELECT f.`id` AS `id`,
  CASE WHEN f.`tags` IS NULL THEN NULL ELSE map_zip_with(map_filter(map('it\'s', f.`tags__it_s`), (_key, _value) -> _value IS NOT NULL), f.`tags`, (_key, _hot, _rest) -> coalesce(_hot, _rest)) END AS `tags`,
  f.`more` AS `more`,
  f.`id__json` AS `id__json`,
  f.`partition` AS `partition`
FROM `events_files` f
WHERE assert_true((SELECT max(views) FROM json.`s3a://memory/topics/events/_winnow/views/stamp.json`) <= 1, 'This view is out of date: the table has new hot keys or sibling files. Run _winnow/views/spark.sql, or winnow views, again.') IS NULL;
CREATE OR REPLACE TEMPORARY VIEW `events_keys` AS
SELECT f.`id` AS `id`,
  f.`more` AS `more`,
  f.`id__json` AS `id__json`,
  coalesce(f.`tags__it_s`, try_element_at(f.`tags`, 'it\'s')) AS `tags__it_s`,
  f.`partition` AS `partition`
FROM `events_files` f
WHERE assert_true((SELECT max(views) FROM json.`s3a://memory/topics/events/_winnow/views/stamp.json`) <= 1, 'This view is out of date: the table has new hot keys or sibling files. Run _winnow/views/spark.sql, or winnow views, again.') IS NULL;
