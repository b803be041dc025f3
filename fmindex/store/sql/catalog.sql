{% macro read() %}
SELECT e.name, e.metric, e.geometry, e.method, e.table_schema, e.table_name, e.column_names, e.column_numbers,
       e.column_types::text, e.format, fmindex.definition_token(e.name) AS token,
       -- A user's SQL function takes ours along when it is dropped.
       CASE WHEN e.metric NOT LIKE 'sql:%' OR EXISTS (
           SELECT FROM pg_proc p WHERE p.proname = e.name || '$call' AND p.pronamespace = 'fmindex'::regnamespace
       ) THEN e.functions END AS functions,
       fmindex.comment_of(e.name) AS comment,
       EXISTS (
           SELECT FROM pg_trigger t JOIN pg_class c ON c.oid = t.tgrelid
           WHERE t.oid = e.trigger AND c.oid = e.relation AND t.tgname = ANY (fmindex.trigger_names(e.name))
             AND c.oid = (fmindex.locate(e.name)).relation
       ) AS attached,
       pg_get_userbyid(o.id) AS owner, pg_has_role(o.id, 'USAGE') AS is_own
-- An index of format 1 names its log otherwise. One that has lost its log falls to the schema's owner.
FROM fmindex.entries() e, LATERAL (
    SELECT coalesce(fmindex.owner_of(e.name), c.relowner, n.nspowner) FROM pg_namespace n
    LEFT JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = e.name || '_pending' WHERE n.nspname = 'fmindex'
) o (id)
WHERE e.name = coalesce(:name, e.name) ORDER BY e.name
{% endmacro %}

{# `entry` is JSON, with all of a row but `relation`, `trigger`, `format` and `token`. #}
{% macro write(entry="CAST(CAST(:entry AS text) AS jsonb)") %}
{% set columns = ["table_schema", "table_name", "column_names", "column_types", "relation", "column_numbers", "trigger", "functions", "format", "token"] %}
INSERT INTO fmindex.catalog (name, metric, geometry, method, {{ columns | join(", ") }})
SELECT e.name, e.metric, e.geometry, e.method, e.table_schema, e.table_name, e.column_names, e.column_types,
       t.tgrelid, e.column_numbers, t.oid, e.functions, {{ format }}, gen_random_uuid()
FROM jsonb_populate_record(NULL::fmindex.catalog, {{ entry }}) e
JOIN pg_trigger t ON t.tgrelid = fmindex.find_table(e.table_schema, e.table_name) AND t.tgname = (fmindex.trigger_names(e.name))[1]
ON CONFLICT (name) DO UPDATE SET {% for column in columns %}{{ column }} = excluded.{{ column }}{{ ", " if not loop.last }}{% endfor %}

{% endmacro %}

{# For an index that has new functions, but is otherwise as it was, even if its table is gone. #}
{% macro write_functions() %}
UPDATE fmindex.catalog SET functions = :functions, format = {{ format }} WHERE name = :name
{% endmacro %}

{% macro give_index() %}SELECT fmindex.give_index(:name, to_regrole(quote_ident(:owner))){% endmacro %}
{% macro follow_table(name=":name") %}SELECT fmindex.follow_table({{ name }}){% endmacro %}

{# The subscription that writes an index's tables on this server, if there is one. #}
{% macro subscription() %}
SELECT s.subname FROM pg_subscription_rel r JOIN pg_subscription s ON s.oid = r.srsubid
WHERE r.srrelid IN (SELECT t.relation FROM fmindex.tables_of(:name) t) LIMIT 1
{% endmacro %}

{% macro visible_tables() %}
SELECT c.relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE n.nspname = 'fmindex' AND pg_table_is_visible(c.oid) AND c.relkind = 'r' AND (
    c.relname IN ('catalog', 'fit', 'run', 'schema_version')
    OR EXISTS (SELECT FROM pg_policy p WHERE p.polrelid = c.oid AND pg_get_expr(p.polqual, c.oid) ~ 'may_read')
)
{% endmacro %}

{% macro record_run() %}
INSERT INTO fmindex.run SELECT name, now(), :error FROM fmindex.catalog WHERE name = :name AND fmindex.may_keep(name)
ON CONFLICT (name) DO UPDATE SET ended_at = excluded.ended_at, error = excluded.error
{% endmacro %}
