CREATE OR REPLACE VIEW "events_files" AS
SELECT * EXCLUDE (_winnow_file),
  nullif(url_decode(nullif(regexp_extract(_winnow_file, '.*/\Qpartition\E=([^/]*)/', 1), '')), '__HIVE_DEFAULT_PARTITION__') AS "partition"
FROM read_parquet('s3://memory/topics/events/**/*.parquet', union_by_name = true, hive_partitioning = false, filename = '_winnow_file')
WHERE NOT regexp_matches(_winnow_file, '[0-9a-f][.](keys|headers)([.][a-z0-9]+)?[.]parquet$')
UNION ALL BY NAME
SELECT CAST(NULL AS BIGINT) AS "id",
  CAST(NULL AS MAP(VARCHAR, VARCHAR)) AS "tags",
  CAST(NULL AS VARCHAR) AS "tags__it_s",
  CAST(NULL AS VARCHAR) AS "tags__x_y",
  CAST(NULL AS VARCHAR) AS "tags__a_b",
  CAST(NULL AS VARCHAR) AS "tags__a_b_1dcc1775",
  CAST(NULL AS VARCHAR) AS "tags__back_slash",
  CAST(NULL AS VARCHAR) AS "tags__0caf961a",
  CAST(NULL AS VARCHAR) AS "tags__q_q",
  CAST(NULL AS VARCHAR) AS "tags__drop_table_t",
  CAST(NULL AS VARCHAR) AS "tags__tick",
  CAST(NULL AS VARCHAR) AS "tags__x",
  CAST(NULL AS VARCHAR) AS "early",
  CAST(NULL AS DOUBLE) AS "late",
  CAST(NULL AS INTEGER) AS "never",
  CAST(NULL AS STRUCT("name" VARCHAR, "scores" MAP(VARCHAR, BIGINT), "scores__game1" BIGINT, "scores__game2" BIGINT, "scores__variant" VARIANT)) AS "user",
  CAST(NULL AS STRUCT("attrs" MAP(VARCHAR, STRUCT("s" VARCHAR, "n" BIGINT)), "attrs__k0" STRUCT("s" VARCHAR, "n" BIGINT), "attrs__k1" STRUCT("s" VARCHAR, "n" BIGINT))[]) AS "spans",
  CAST(NULL AS VARIANT) AS "tags__variant"
WHERE false;
CREATE OR REPLACE VIEW "events" AS
SELECT f."id" AS "id",
  coalesce(CASE WHEN f."tags" IS NULL THEN NULL ELSE map_from_entries(list_concat(map_entries(f."tags"), list_filter([{'key': 'it''s', 'value': f."tags__it_s"}, {'key': 'x y', 'value': f."tags__x_y"}, {'key': 'a.b', 'value': f."tags__a_b"}, {'key': 'A.B', 'value': f."tags__a_b_1dcc1775"}, {'key': 'back\slash', 'value': f."tags__back_slash"}, {'key': 'ключ', 'value': f."tags__0caf961a"}, {'key': 'q"q', 'value': f."tags__q_q"}, {'key': '''); drop table t; --', 'value': f."tags__drop_table_t"}, {'key': '`tick`', 'value': f."tags__tick"}, {'key': '${x}', 'value': f."tags__x"}], lambda _entry: _entry.value IS NOT NULL AND NOT map_contains(f."tags", _entry.key)))) END, CASE WHEN f."tags__variant" IS NULL THEN NULL ELSE CAST(CAST(f."tags__variant" AS JSON) AS MAP(VARCHAR, VARCHAR)) END) AS "tags",
  f."early" AS "early",
  f."late" AS "late",
  f."never" AS "never",
  CASE WHEN f."user" IS NULL THEN NULL ELSE struct_pack("name" := f."user"."name", "scores" := coalesce(CASE WHEN f."user"."scores" IS NULL THEN NULL ELSE map_from_entries(list_concat(map_entries(f."user"."scores"), list_filter([{'key': 'game1', 'value': f."user"."scores__game1"}, {'key': 'game2', 'value': f."user"."scores__game2"}], lambda _entry: _entry.value IS NOT NULL AND NOT map_contains(f."user"."scores", _entry.key)))) END, CASE WHEN f."user"."scores__variant" IS NULL THEN NULL ELSE CAST(CAST(f."user"."scores__variant" AS JSON) AS MAP(VARCHAR, BIGINT)) END)) END AS "user",
  list_transform(f."spans", lambda _item0: CASE WHEN _item0 IS NULL THEN NULL ELSE struct_pack("attrs" := CASE WHEN _item0."attrs" IS NULL THEN NULL ELSE map_from_entries(list_concat(map_entries(CAST(_item0."attrs" AS MAP(VARCHAR, STRUCT("s" VARCHAR, "n" BIGINT)))), list_filter([{'key': 'k0', 'value': CAST(_item0."attrs__k0" AS STRUCT("s" VARCHAR, "n" BIGINT))}, {'key': 'k1', 'value': CAST(_item0."attrs__k1" AS STRUCT("s" VARCHAR, "n" BIGINT))}], lambda _entry: _entry.value IS NOT NULL AND NOT map_contains(_item0."attrs", _entry.key)))) END) END) AS "spans",
  f."partition" AS "partition"
FROM "events_files" f
WHERE true AND (SELECT CASE WHEN max(views) > 16 THEN error('This view is out of date: the table has new hot keys. Run _winnow/views/duckdb.sql, or winnow views, again.') ELSE true END FROM read_json('s3://memory/topics/events/_winnow/views/stamp.json'));
CREATE OR REPLACE VIEW "events_keys" AS
SELECT f."id" AS "id",
  f."early" AS "early",
  f."late" AS "late",
  f."never" AS "never",
  CASE WHEN f."user" IS NULL THEN NULL ELSE struct_pack("name" := f."user"."name", "scores" := coalesce(CASE WHEN f."user"."scores" IS NULL THEN NULL ELSE map_from_entries(list_concat(map_entries(f."user"."scores"), list_filter([{'key': 'game1', 'value': f."user"."scores__game1"}, {'key': 'game2', 'value': f."user"."scores__game2"}], lambda _entry: _entry.value IS NOT NULL AND NOT map_contains(f."user"."scores", _entry.key)))) END, CASE WHEN f."user"."scores__variant" IS NULL THEN NULL ELSE CAST(CAST(f."user"."scores__variant" AS JSON) AS MAP(VARCHAR, BIGINT)) END)) END AS "user",
  list_transform(f."spans", lambda _item0: CASE WHEN _item0 IS NULL THEN NULL ELSE struct_pack("attrs" := CASE WHEN _item0."attrs" IS NULL THEN NULL ELSE map_from_entries(list_concat(map_entries(CAST(_item0."attrs" AS MAP(VARCHAR, STRUCT("s" VARCHAR, "n" BIGINT)))), list_filter([{'key': 'k0', 'value': CAST(_item0."attrs__k0" AS STRUCT("s" VARCHAR, "n" BIGINT))}, {'key': 'k1', 'value': CAST(_item0."attrs__k1" AS STRUCT("s" VARCHAR, "n" BIGINT))}], lambda _entry: _entry.value IS NOT NULL AND NOT map_contains(_item0."attrs", _entry.key)))) END) END) AS "spans",
  coalesce(f."tags__it_s", map_extract_value(f."tags", 'it''s'), CAST(variant_extract(f."tags__variant", 'it''s') AS VARCHAR)) AS "tags__it_s",
  coalesce(f."tags__x_y", map_extract_value(f."tags", 'x y'), CAST(variant_extract(f."tags__variant", 'x y') AS VARCHAR)) AS "tags__x_y",
  coalesce(f."tags__a_b", map_extract_value(f."tags", 'a.b'), CAST(variant_extract(f."tags__variant", 'a.b') AS VARCHAR)) AS "tags__a_b",
  coalesce(f."tags__a_b_1dcc1775", map_extract_value(f."tags", 'A.B'), CAST(variant_extract(f."tags__variant", 'A.B') AS VARCHAR)) AS "tags__a_b_1dcc1775",
  coalesce(f."tags__back_slash", map_extract_value(f."tags", 'back\slash'), CAST(variant_extract(f."tags__variant", 'back\slash') AS VARCHAR)) AS "tags__back_slash",
  coalesce(f."tags__0caf961a", map_extract_value(f."tags", 'ключ'), CAST(variant_extract(f."tags__variant", 'ключ') AS VARCHAR)) AS "tags__0caf961a",
  coalesce(f."tags__q_q", map_extract_value(f."tags", 'q"q'), CAST(variant_extract(f."tags__variant", 'q"q') AS VARCHAR)) AS "tags__q_q",
  coalesce(f."tags__drop_table_t", map_extract_value(f."tags", '''); drop table t; --'), CAST(variant_extract(f."tags__variant", '''); drop table t; --') AS VARCHAR)) AS "tags__drop_table_t",
  coalesce(f."tags__tick", map_extract_value(f."tags", '`tick`'), CAST(variant_extract(f."tags__variant", '`tick`') AS VARCHAR)) AS "tags__tick",
  coalesce(f."tags__x", map_extract_value(f."tags", '${x}'), CAST(variant_extract(f."tags__variant", '${x}') AS VARCHAR)) AS "tags__x",
  coalesce(map_extract_value(f."tags", 'plain'), CAST(variant_extract(f."tags__variant", 'plain') AS VARCHAR)) AS "tags__variant__plain",
  coalesce(f."user"."scores__game1", map_extract_value(f."user"."scores", 'game1'), CAST(variant_extract(f."user"."scores__variant", 'game1') AS BIGINT)) AS "user__scores__game1",
  coalesce(f."user"."scores__game2", map_extract_value(f."user"."scores", 'game2'), CAST(variant_extract(f."user"."scores__variant", 'game2') AS BIGINT)) AS "user__scores__game2",
  coalesce(map_extract_value(f."user"."scores", 'game3'), CAST(variant_extract(f."user"."scores__variant", 'game3') AS BIGINT)) AS "user__scores__variant__game3",
  f."partition" AS "partition"
FROM "events_files" f
WHERE true AND (SELECT CASE WHEN max(views) > 16 THEN error('This view is out of date: the table has new hot keys. Run _winnow/views/duckdb.sql, or winnow views, again.') ELSE true END FROM read_json('s3://memory/topics/events/_winnow/views/stamp.json'));
