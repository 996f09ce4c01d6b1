CREATE OR REPLACE TEMPORARY VIEW `events_files` (
  `id` BIGINT,
  `tags` MAP<STRING, STRING>,
  `tags__it_s` STRING,
  `tags__x_y` STRING,
  `tags__a_b` STRING,
  `tags__a_b_1dcc1775` STRING,
  `tags__back_slash` STRING,
  `tags__0caf961a` STRING,
  `tags__q_q` STRING,
  `tags__drop_table_t` STRING,
  `tags__tick` STRING,
  `tags__x` STRING,
  `early` STRING,
  `late` DOUBLE,
  `never` INT,
  `user` STRUCT<`name`: STRING, `scores`: MAP<STRING, BIGINT>, `scores__game1`: BIGINT, `scores__game2`: BIGINT, `scores__variant`: VARIANT>,
  `spans` ARRAY<STRUCT<`attrs`: MAP<STRING, STRUCT<`s`: STRING, `n`: BIGINT>>, `attrs__k0`: STRUCT<`s`: STRING, `n`: BIGINT>, `attrs__k1`: STRUCT<`s`: STRING, `n`: BIGINT>>>,
  `tags__variant` VARIANT,
  `partition` STRING)
USING parquet OPTIONS (path 's3a://memory/topics/events', pathGlobFilter '*.parquet');
CREATE OR REPLACE TEMPORARY VIEW `events` AS
SELECT f.`id` AS `id`,
  coalesce(CASE WHEN f.`tags` IS NULL THEN NULL ELSE map_zip_with(map_filter(map('it\'s', f.`tags__it_s`, 'x y', f.`tags__x_y`, 'a.b', f.`tags__a_b`, 'A.B', f.`tags__a_b_1dcc1775`, 'back\\slash', f.`tags__back_slash`, 'ключ', f.`tags__0caf961a`, 'q"q', f.`tags__q_q`, '\'); drop table t; --', f.`tags__drop_table_t`, '`tick`', f.`tags__tick`, '\u0024{x}', f.`tags__x`), (_key, _value) -> _value IS NOT NULL), f.`tags`, (_key, _hot, _rest) -> coalesce(_hot, _rest)) END, CAST(f.`tags__variant` AS MAP<STRING, STRING>)) AS `tags`,
  f.`early` AS `early`,
  f.`late` AS `late`,
  f.`never` AS `never`,
  CASE WHEN f.`user` IS NULL THEN NULL ELSE named_struct('name', f.`user`.`name`, 'scores', coalesce(CASE WHEN f.`user`.`scores` IS NULL THEN NULL ELSE map_zip_with(map_filter(map('game1', f.`user`.`scores__game1`, 'game2', f.`user`.`scores__game2`), (_key, _value) -> _value IS NOT NULL), f.`user`.`scores`, (_key, _hot, _rest) -> coalesce(_hot, _rest)) END, CAST(f.`user`.`scores__variant` AS MAP<STRING, BIGINT>))) END AS `user`,
  transform(f.`spans`, _item0 -> CASE WHEN _item0 IS NULL THEN NULL ELSE named_struct('attrs', CASE WHEN _item0.`attrs` IS NULL THEN NULL ELSE map_zip_with(map_filter(map('k0', _item0.`attrs__k0`, 'k1', _item0.`attrs__k1`), (_key, _value) -> _value IS NOT NULL), _item0.`attrs`, (_key, _hot, _rest) -> coalesce(_hot, _rest)) END) END) AS `spans`,
  f.`partition` AS `partition`
FROM `events_files` f
WHERE NOT f._metadata.file_name RLIKE '[0-9a-f][.](keys|headers)([.][a-z0-9]+)?[.]parquet$' AND assert_true((SELECT max(views) FROM json.`s3a://memory/topics/events/_winnow/views/stamp.json`) <= 16, 'This view is out of date: the table has new hot keys. Run _winnow/views/spark.sql, or winnow views, again.') IS NULL;
CREATE OR REPLACE TEMPORARY VIEW `events_keys` AS
SELECT f.`id` AS `id`,
  f.`early` AS `early`,
  f.`late` AS `late`,
  f.`never` AS `never`,
  CASE WHEN f.`user` IS NULL THEN NULL ELSE named_struct('name', f.`user`.`name`, 'scores', coalesce(CASE WHEN f.`user`.`scores` IS NULL THEN NULL ELSE map_zip_with(map_filter(map('game1', f.`user`.`scores__game1`, 'game2', f.`user`.`scores__game2`), (_key, _value) -> _value IS NOT NULL), f.`user`.`scores`, (_key, _hot, _rest) -> coalesce(_hot, _rest)) END, CAST(f.`user`.`scores__variant` AS MAP<STRING, BIGINT>))) END AS `user`,
  transform(f.`spans`, _item0 -> CASE WHEN _item0 IS NULL THEN NULL ELSE named_struct('attrs', CASE WHEN _item0.`attrs` IS NULL THEN NULL ELSE map_zip_with(map_filter(map('k0', _item0.`attrs__k0`, 'k1', _item0.`attrs__k1`), (_key, _value) -> _value IS NOT NULL), _item0.`attrs`, (_key, _hot, _rest) -> coalesce(_hot, _rest)) END) END) AS `spans`,
  coalesce(f.`tags__it_s`, try_element_at(f.`tags`, 'it\'s'), try_element_at(CAST(f.`tags__variant` AS MAP<STRING, STRING>), 'it\'s')) AS `tags__it_s`,
  coalesce(f.`tags__x_y`, try_element_at(f.`tags`, 'x y'), variant_get(f.`tags__variant`, '\u0024[\'x y\']', 'STRING')) AS `tags__x_y`,
  coalesce(f.`tags__a_b`, try_element_at(f.`tags`, 'a.b'), try_element_at(CAST(f.`tags__variant` AS MAP<STRING, STRING>), 'a.b')) AS `tags__a_b`,
  coalesce(f.`tags__a_b_1dcc1775`, try_element_at(f.`tags`, 'A.B'), try_element_at(CAST(f.`tags__variant` AS MAP<STRING, STRING>), 'A.B')) AS `tags__a_b_1dcc1775`,
  coalesce(f.`tags__back_slash`, try_element_at(f.`tags`, 'back\\slash'), try_element_at(CAST(f.`tags__variant` AS MAP<STRING, STRING>), 'back\\slash')) AS `tags__back_slash`,
  coalesce(f.`tags__0caf961a`, try_element_at(f.`tags`, 'ключ'), try_element_at(CAST(f.`tags__variant` AS MAP<STRING, STRING>), 'ключ')) AS `tags__0caf961a`,
  coalesce(f.`tags__q_q`, try_element_at(f.`tags`, 'q"q'), try_element_at(CAST(f.`tags__variant` AS MAP<STRING, STRING>), 'q"q')) AS `tags__q_q`,
  coalesce(f.`tags__drop_table_t`, try_element_at(f.`tags`, '\'); drop table t; --'), try_element_at(CAST(f.`tags__variant` AS MAP<STRING, STRING>), '\'); drop table t; --')) AS `tags__drop_table_t`,
  coalesce(f.`tags__tick`, try_element_at(f.`tags`, '`tick`'), try_element_at(CAST(f.`tags__variant` AS MAP<STRING, STRING>), '`tick`')) AS `tags__tick`,
  coalesce(f.`tags__x`, try_element_at(f.`tags`, '\u0024{x}'), try_element_at(CAST(f.`tags__variant` AS MAP<STRING, STRING>), '\u0024{x}')) AS `tags__x`,
  coalesce(try_element_at(f.`tags`, 'plain'), variant_get(f.`tags__variant`, '\u0024[\'plain\']', 'STRING')) AS `tags__variant__plain`,
  coalesce(f.`user`.`scores__game1`, try_element_at(f.`user`.`scores`, 'game1'), variant_get(f.`user`.`scores__variant`, '\u0024[\'game1\']', 'BIGINT')) AS `user__scores__game1`,
  coalesce(f.`user`.`scores__game2`, try_element_at(f.`user`.`scores`, 'game2'), variant_get(f.`user`.`scores__variant`, '\u0024[\'game2\']', 'BIGINT')) AS `user__scores__game2`,
  coalesce(try_element_at(f.`user`.`scores`, 'game3'), variant_get(f.`user`.`scores__variant`, '\u0024[\'game3\']', 'BIGINT')) AS `user__scores__variant__game3`,
  f.`partition` AS `partition`
FROM `events_files` f
WHERE NOT f._metadata.file_name RLIKE '[0-9a-f][.](keys|headers)([.][a-z0-9]+)?[.]parquet$' AND assert_true((SELECT max(views) FROM json.`s3a://memory/topics/events/_winnow/views/stamp.json`) <= 16, 'This view is out of date: the table has new hot keys. Run _winnow/views/spark.sql, or winnow views, again.') IS NULL;
