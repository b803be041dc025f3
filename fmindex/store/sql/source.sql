{# Looking at the user's table. #}

{# `table` is a name as it is stored. Failing that, it may be typed as in SQL: schema.table, in any case. #}
{% macro table() %}
SELECT c.oid::bigint AS oid, n.nspname AS schema, c.relname AS name, c.relkind::text AS kind,
       c.relpersistence = 't' AS temporary, pg_has_role(c.relowner, 'USAGE') AS owned,
       ARRAY(
           SELECT a.attname::text FROM pg_index i
           CROSS JOIN unnest(i.indkey) WITH ORDINALITY k (number, place)
           JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = k.number
           WHERE i.indrelid = c.oid AND i.indisprimary AND k.place <= i.indnkeyatts ORDER BY k.place
       ) AS primary_key
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
CROSS JOIN LATERAL (SELECT CAST(:table AS text), CAST(:schema AS text)) given (name, schema)
WHERE (c.relname IN (given.name, lower(given.name)) AND coalesce(n.nspname = given.schema, pg_table_is_visible(c.oid)))
   OR (given.schema IS NULL AND n.nspname || '.' || c.relname IN (given.name, lower(given.name)))
ORDER BY c.relname = given.name DESC, n.nspname || '.' || c.relname = given.name DESC
LIMIT 1
{% endmacro %}

{# Domains give way to their base types. #}
{% macro columns() %}
WITH RECURSIVE typed (number, type, modifier) AS (
    SELECT a.attnum, a.atttypid, a.atttypmod FROM pg_attribute a
    WHERE a.attrelid = CAST(CAST(:oid AS bigint) AS oid) AND a.attnum > 0 AND NOT a.attisdropped
    UNION ALL
    SELECT d.number, t.typbasetype, t.typtypmod FROM typed d JOIN pg_type t ON t.oid = d.type WHERE t.typtype = 'd'
)
SELECT a.attname AS name, a.attnum AS number, n.nspname AS type_schema, t.typname AS type_name,
       format_type(t.oid, NULL) AS shown_as, t.typcategory = 'A' AS is_array,
       CASE WHEN t.typname = 'vector' AND d.modifier > 0 THEN d.modifier END AS length,
       CASE WHEN EXISTS (
           SELECT FROM pg_operator o
           WHERE o.oprname = '=' AND o.oprleft = t.oid AND o.oprright = t.oid AND o.oprnamespace = n.oid
       ) THEN n.nspname ELSE 'pg_catalog' END AS equals_schema,
       cn.nspname AS collation_schema, c.collname AS collation_name
FROM typed d
JOIN pg_type t ON t.oid = d.type AND t.typtype <> 'd'
JOIN pg_namespace n ON n.oid = t.typnamespace
JOIN pg_attribute a ON a.attrelid = CAST(CAST(:oid AS bigint) AS oid) AND a.attnum = d.number
LEFT JOIN pg_collation c ON c.oid = a.attcollation
LEFT JOIN pg_namespace cn ON cn.oid = c.collnamespace
ORDER BY a.attnum
{% endmacro %}

{% macro locate() %}
SELECT n.nspname AS schema, c.relname AS name, l.column_names
FROM fmindex.locate(:name) l JOIN pg_class c ON c.oid = l.relation JOIN pg_namespace n ON n.oid = c.relnamespace
{% endmacro %}

{# The tables that need the triggers, and those that have them but should not. Partitions get them from their parent. #}
{% macro watched() %}
WITH family AS (SELECT f.id FROM fmindex.family(CAST(CAST(:table AS text) AS regclass)) f (id))
SELECT n.nspname AS schema, c.relname AS name, c.relkind = 'f' AS is_foreign, c.oid IN (TABLE family) AS belongs,
       c.relispartition AND c.oid <> CAST(CAST(:table AS text) AS regclass) AS inherits_triggers,
       (SELECT count(*) FROM pg_trigger t
        WHERE t.tgrelid = c.oid AND t.tgname = ANY (fmindex.trigger_names(:name)) AND t.tgenabled = 'A') = 3 AS wired
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.oid IN (
    TABLE family UNION
    SELECT t.tgrelid FROM pg_trigger t WHERE t.tgname = ANY (fmindex.trigger_names(:name)) AND t.tgparentid = 0
)
ORDER BY belongs, c.oid
{% endmacro %}

{% macro lock(table, mode) %}LOCK TABLE {{ table }} IN {{ mode }} MODE{% endmacro %}
