{# The tables that `add` makes. `table` is a quoted name. #}

{% macro lock() %}SELECT pg_advisory_xact_lock(CAST(:kind AS int), CAST(:key AS int)){% endmacro %}

{% macro find() %}
SELECT n.nspname AS schema, c.oid IS NOT NULL AS is_there, col_description(c.oid, a.attnum) AS comment, t.typname AS type
FROM (SELECT to_regclass(CAST(:table AS text)) AS oid) f
LEFT JOIN pg_class c ON c.oid = f.oid
LEFT JOIN pg_namespace n ON n.oid = c.relnamespace
LEFT JOIN pg_attribute a ON a.attrelid = c.oid AND a.attname = 'value'
LEFT JOIN pg_type t ON t.oid = a.atttypid
{% endmacro %}

{% macro create(table, type, by_file, comment) %}
CREATE TABLE {{ table }} (
    {% if by_file %}
    path text PRIMARY KEY,
    {% else %}
    id bigint PRIMARY KEY, label text, path text, place bigint,
    {% endif %}
    value pg_catalog.{{ type | name }}, stamp text
);
{% if not by_file %}
CREATE INDEX ON {{ table }} (path);
{% endif %}
{{ record(table, comment) }}
{% endmacro %}

{% macro record(table, comment) %}COMMENT ON COLUMN {{ table }}.value IS {{ comment | literal }};{% endmacro %}

{% macro stamps(table) %}SELECT path, min(stamp) FROM {{ table }} WHERE path IS NOT NULL GROUP BY path{% endmacro %}
{% macro forget(table) %}DELETE FROM {{ table }} WHERE path = ANY (:paths){% endmacro %}
{% macro next_id(table) %}SELECT coalesce(max(id) + 1, 0) FROM {{ table }}{% endmacro %}
{% macro analyze(table) %}ANALYZE {{ table }}{% endmacro %}

{% macro widen(table) %}ALTER TABLE {{ table }} ALTER value TYPE float8[]{% endmacro %}

{# `length` is the function that measures a value. Without max_rows, all rows count. #}
{% macro lengths(table, length) %}
SELECT length, count(*) AS rows
FROM (SELECT {{ length }}(value) AS length FROM {{ table }} WHERE {{ length }}(value) > 0 LIMIT CAST(:max_rows AS bigint)) sample
GROUP BY length ORDER BY length
{% endmacro %}

{# The rows just added, by what keeps them from having a distance, and by length. NaN counts as the greatest number. #}
{% macro faults(table, key, by_path, length, metric, is_document) %}
SELECT CASE WHEN value IS NULL THEN 'empty'
            {% if metric %}
            WHEN cardinality(value) = 0 THEN 'empty'
            WHEN NOT (float8 '1e150' >= ALL (value) AND float8 '-1e150' <= ALL (value)) THEN 'gap'
            {% endif %}
            {% if metric == "cosine" %}
            WHEN float8 '1e-130' > ALL (value) AND float8 '-1e-130' < ALL (value) THEN '{{ "no words" if is_document else "zero" }}'
            {% elif metric == "haversine" %}
            WHEN abs(value[1]) > 90 OR abs(value[2]) > 360 THEN 'no place'
            {% endif %}
       END AS fault,
       {{ length ~ "(value)" if length else "CAST(NULL AS int)" }} AS length, count(*) AS rows, min({{ key }}) AS first_key
FROM {{ table }}
WHERE {{ "path = ANY (:paths)" if by_path else "id >= :first_id" }}
GROUP BY 1, 2 ORDER BY first_key
{% endmacro %}

{# Renewing the rows that an older encoder gave. #}
{% macro ids_by_place(table) %}SELECT place, array_agg(id ORDER BY id DESC) AS ids FROM {{ table }} WHERE path = :path GROUP BY place{% endmacro %}
{% macro clear_stamps(table) %}UPDATE {{ table }} SET stamp = NULL WHERE path = ANY (:paths){% endmacro %}
{% macro values(table) %}SELECT id, value FROM {{ table }}{% endmacro %}
{% macro set_value(table) %}UPDATE {{ table }} SET value = %s WHERE id = %s{% endmacro %}

{% macro trim_series(table) %}
UPDATE {{ table }}
SET value = trim_array(value, cardinality(value) - CAST(coalesce(
    (SELECT max(place) FROM unnest(value) WITH ORDINALITY step (number, place) WHERE number <> 'NaN'), 0
) AS int))
WHERE value[cardinality(value)] = 'NaN'
{% endmacro %}

{% macro copy(table, by_file) %}
COPY {{ table }} ({{ "path" if by_file else "id, label, path, place" }}, value, stamp) FROM STDIN (FORMAT binary)
{% endmacro %}

{% macro origins(table) %}SELECT id, label, path, place FROM {{ table }} WHERE id = ANY (:ids){% endmacro %}
