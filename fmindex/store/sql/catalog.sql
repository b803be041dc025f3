{% macro read() %}
SELECT e.name, e.metric, e.geometry, e.method, e.table_schema, e.table_name, e.column_names, e.column_numbers,
       e.column_types::text,
       {# A user's SQL function takes ours along when it is dropped. #}
       CASE WHEN e.metric NOT LIKE 'sql:%' OR EXISTS (
           SELECT FROM pg_proc p WHERE p.proname = e.name || '_call' AND p.pronamespace = 'fmindex'::regnamespace
       ) THEN e.functions END AS functions,
       (SELECT col_description(a.attrelid, a.attnum) FROM pg_attribute a
        WHERE a.attrelid = e.relation AND a.attname = e.column_names[1]::name) AS comment,
       EXISTS (
           SELECT FROM pg_trigger t JOIN pg_class c ON c.oid = t.tgrelid
           WHERE t.oid = e.trigger AND c.oid = e.relation AND t.tgname = ANY (fmindex.trigger_names(e.name))
             AND c.oid = (fmindex.locate(e.name)).relation
       ) AS attached
FROM fmindex.catalog e WHERE e.name = coalesce(:name, e.name) ORDER BY e.name
{% endmacro %}

{# `entry` is JSON, with all of a row but `relation` and `trigger`. #}
{% macro write(entry="CAST(CAST(:entry AS text) AS jsonb)") %}
INSERT INTO fmindex.catalog
SELECT e.name, e.metric, e.geometry, e.method, e.table_schema, e.table_name, e.column_names, e.column_types,
       t.tgrelid, e.column_numbers, t.oid, e.functions
FROM jsonb_populate_record(NULL::fmindex.catalog, {{ entry }}) e
JOIN pg_trigger t ON t.tgrelid = fmindex.find_table(e.table_schema, e.table_name) AND t.tgname = (fmindex.trigger_names(e.name))[1]
ON CONFLICT (name) DO UPDATE SET
{% for column in ["table_schema", "table_name", "column_names", "column_types", "relation", "column_numbers", "trigger", "functions"] %}
    {{ column }} = excluded.{{ column }}{{ "," if not loop.last }}
{% endfor %}
{% endmacro %}

{% macro visible_tables() %}
SELECT c.relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE n.nspname = 'fmindex' AND pg_table_is_visible(c.oid) AND c.relkind = 'r' AND (
    c.relname IN ('catalog', 'fit', 'run', 'schema_version')
    OR EXISTS (SELECT FROM pg_policy p WHERE p.polrelid = c.oid AND pg_get_expr(p.polqual, c.oid) ~ 'may_read')
)
{% endmacro %}

{% macro record_run() %}
INSERT INTO fmindex.run SELECT name, now(), :error FROM fmindex.catalog WHERE name = :name
ON CONFLICT (name) DO UPDATE SET ended_at = excluded.ended_at, error = excluded.error
{% endmacro %}
